// Large medians of deep samples, by a rank transform. A block sorts a tile of one channel, and cuts the
// sorted list into bins of equal length. A sliding histogram finds the median's bin, and the median is then
// the right one of those in the bin's list that lie inside the window.
#include <cub/block/block_radix_sort.cuh>

#include "kernels/median/thread_histogram.cuh"

namespace keen {

extern __shared__ uint4 rank_memory[];

namespace {

/// The largest tile that fits the shared memory of every GPU. Its places fit seven bits.
constexpr int kTileSide = 96, kTileSamples = kTileSide * kTileSide;
constexpr int kRankThreads = 256, kKeysPerThread = kTileSamples / kRankThreads;
/// With fewer outputs each way than this, sorting a tile costs more than counting each window.
constexpr int kMinOutputs = 6;

template <class Count>
struct RankedTile {
  static constexpr int kBins = 128 / sizeof(Count), kBinLength = kTileSamples / kBins;
  using Sort = cub::BlockRadixSort<uint32_t, kRankThreads, kKeysPerThread>;
  using Histogram = ThreadHistogram<Count, kBins, kRankThreads>;

  /// Where four samples lie, which follow one another in rank.
  struct Places {
    uint8_t x[4], y[4];
  };

  /// The place in the tile of the sample that has `rank` others of its bin and of the window below it.
  __device__ int2 place_of(RankedBin found, const Rect& window) const {
    // Adding 128 - edge sets the top bit of each byte that is at the edge or past it.
    const auto bias = [](int edge) { return (128 - edge) * 0x01010101U; };
    const uint32_t left = bias(window.x), right = bias(window.right()), top = bias(window.y),
                   bottom = bias(window.bottom());
    const auto inside = [&](uint32_t x, uint32_t y) {
      return (x + left) & ~(x + right) & (y + top) & ~(y + bottom) & 0x80808080;
    };
    const auto* list = reinterpret_cast<const uint4*>(places + found.bin * (kBinLength / 4));
    uint32_t hits = 0;
    for (;; ++list) {
      const uint4 eight = *list;
      hits = inside(eight.x, eight.y) >> 1 | inside(eight.z, eight.w);
      if (found.rank < __popc(hits)) break;
      found.rank -= __popc(hits);
    }
    const bool second = found.rank >= __popc(hits & 0x40404040);
    if (second) found.rank -= __popc(hits & 0x40404040);
    // A product makes each byte the count of hits up to it.
    const uint32_t counts = (hits >> (second ? 7 : 6) & 0x01010101) * 0x01010101;
    const int index = 4 - __popc((counts + bias(found.rank + 1)) & 0x80808080);
    const Places& four = reinterpret_cast<const Places*>(list)[second];
    return {four.x[index], four.y[index]};
  }

  union {
    typename Sort::TempStorage sorting;
    uint32_t counts[Histogram::kBlockWords];
  };
  alignas(16) Places places[kTileSamples / 4];
  uint8_t bins[kTileSide][kTileSide];
};

/// A block makes `outputs` pixels of one channel.
template <class Count>
__global__ void __launch_bounds__(kRankThreads, 3)
    rank_kernel(const __grid_constant__ MedianJob job, int2 outputs) {
  using Tile = RankedTile<Count>;
  Tile& tile = *reinterpret_cast<Tile*>(rank_memory);
  const int channels = job.source.channels, channel = static_cast<int>(blockIdx.x) % channels;
  const int left = job.region.x + static_cast<int>(blockIdx.x) / channels * outputs.x;
  const int top = job.region.y + static_cast<int>(blockIdx.y) * outputs.y;
  const auto sample = [&](int x, int y) -> uint32_t {
    return __ldg(job.source.row<uint16_t>(replicate(top - job.height / 2 + y, job.source.height)) +
                 replicate(left - job.width / 2 + x, job.source.width) * channels + channel);
  };

  uint32_t keys[kKeysPerThread];
#pragma unroll
  for (int i = 0; i < kKeysPerThread; ++i) {
    constexpr int kColumns = kTileSide / kWarp, kWarps = kRankThreads / kWarp;
    const int x = i % kColumns * kWarp + threadIdx.x % kWarp, y = i / kColumns * kWarps + threadIdx.x / kWarp;
    keys[i] = sample(x, y) << 16 | y << 8 | x;
  }
  typename Tile::Sort(tile.sorting).SortBlockedToStriped(keys, 16, 32);
#pragma unroll
  for (int i = 0; i < kKeysPerThread; ++i) {
    const unsigned rank = i * kRankThreads + threadIdx.x;
    const uint8_t x = tile.places[rank / 4].x[rank % 4] = keys[i],
                  y = tile.places[rank / 4].y[rank % 4] = keys[i] >> 8;
    tile.bins[y][x] = rank / Tile::kBinLength;
  }
  __syncthreads();

  const int columns = min(outputs.x, job.region.right() - left),
            rows = min(outputs.y, job.region.bottom() - top);
  const int rows_each = ceil_div(rows, kRankThreads / columns);
  const int x = static_cast<int>(threadIdx.x) % columns,
            first = static_cast<int>(threadIdx.x) / columns * rows_each;
  if (first >= rows) return;
  typename Tile::Histogram histogram(tile.counts);
  const auto row = [&](int y) { return [bins = &tile.bins[y][x]](int i) -> uint32_t { return bins[i]; }; };
  for (int y = first; y < first + job.height; ++y)
    histogram.template exchange<false>(job.width, row(y), nullptr);
  for (int y = first;; ++y) {
    const int2 place = tile.place_of(histogram.find(job.rank()), {x, y, job.width, job.height});
    const uint32_t median = sample(place.x, place.y);
    const bool last = y + 1 == min(rows, first + rows_each);
    // Before the store, which waits for the read.
    if (!last) histogram.template exchange<true>(job.width, row(y + job.height), row(y));
    job.target.row<uint16_t>(top + y)[(left + x) * channels + channel] = median;
    if (last) return;
  }
}

}  // namespace

bool median_by_ranks_on_gpu(const Executor& executor, const MedianJob& job) {
  const int2 outputs{kTileSide - job.width + 1, kTileSide - job.height + 1};
  if (std::min(outputs.x, outputs.y) < kMinOutputs) return false;
  with_count_type(job, [&]<class Count>(Count) {
    static_assert(sizeof(RankedTile<Count>) <= kSharedBytesOnRequest);
    launch(executor,
           {dim3(ceil_div(job.region.width, outputs.x) * job.source.channels,
                 ceil_div(job.region.height, outputs.y)),
            kRankThreads, sizeof(RankedTile<Count>)},
           rank_kernel<Count>, job, outputs);
  });
  return true;
}

}  // namespace keen
