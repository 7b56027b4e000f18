// A separable filter as a sliding window. A block walks down its strip, 16 rows at a time. It filters each
// new row once into a ring in shared memory, and sums down the ring. Both passes are products with a banded
// matrix on tensor cores, and the first leaves each value in the very thread that needs it for the second.
//
// A `Rule` gives the arithmetic:
//   using Sample;  kWeightPlanes, kMiddlePlanes, kSignedMiddle
//   int across_count(), down_count(), across(tap), down(tap), across_start()
//   int middle(sum), finish(sum)    a finished value may still need clamping to the samples' range
#pragma once

#include "kernels/support/mma.cuh"
#include "kernels/support/row_feed.cuh"
#include "kernels/support/tile.cuh"

namespace keen {

/// Sizes across are in samples, whatever their channels: the band's taps lie a pixel apart.
template <class Rule>
struct SlidingPlan {
  static constexpr int kSampleBytes = sizeof(typename Rule::Sample);
  static constexpr int kThreads = 128, kBatch = kMmaOutputs;
  /// A warp makes two products side by side, which share the weights.
  static constexpr int kTiles = 2, kStrip = kThreads / kWarp * kTiles * kMmaOutputs;
  using Feed = RowFeed<kBatch, kThreads / kBatch>;

  SlidingPlan(const WindowJob& job, const Rule& rule) {
    const int radius = rule.across_count() / 2 * job.source.channels;
    lead = round_up(radius, 8);
    across_steps = ceil_div(lead + kMmaOutputs + radius, kMmaDepth);
    batches_held = ceil_div(rule.down_count() + kBatch - 1, kBatch);
    down_steps = ceil_div(batches_held, 2);
    margin = round_up(std::max(1, lead * kSampleBytes), kChunkBytes);
    // The rows that a warp reads at once then lie in different banks.
    constexpr int kReadBytes = kMmaDepth * kSampleBytes;
    const int read = margin + (kStrip - kMmaOutputs - lead + across_steps * kMmaDepth) * kSampleBytes;
    stride = (ceil_div(std::max(read, 2 * margin + kStrip * kSampleBytes), kReadBytes) | 1) * kReadBytes;
    first_x = job.region.x * job.source.pixel_bytes() / kChunkBytes * kChunkBytes;
  }

  KEEN_HD int band_entries() const { return (across_steps + down_steps) * Rule::kWeightPlanes * kWarp; }
  KEEN_HD int ring_entries() const { return batches_held * Rule::kMiddlePlanes * kThreads; }
  size_t shared_bytes() const {
    return (band_entries() + ring_entries()) * sizeof(uint4) + Feed::kBuffers * kBatch * stride;
  }

  int lead;  ///< from where a product starts reading to its first output
  int across_steps, down_steps, batches_held;
  int margin, stride, first_x;  ///< in bytes
  int rows = 0;                 ///< that a block makes
};

template <class Rule>
class SlidingWindow {
  using Plan = SlidingPlan<Rule>;
  static constexpr int kBytes = Plan::kSampleBytes, kTiles = Plan::kTiles, kBatch = Plan::kBatch;
  static constexpr int kWeightPlanes = Rule::kWeightPlanes, kMiddlePlanes = Rule::kMiddlePlanes;

 public:
  __device__ SlidingWindow(const WindowJob& job, const Rule& rule, const Plan& plan, uint4* memory)
      : job_(job),
        rule_(rule),
        plan_(plan),
        bands_(memory),
        ring_(memory + plan.band_entries() + threadIdx.x) {}

  __device__ void run() const {
    const int x = plan_.first_x + static_cast<int>(blockIdx.x) * Plan::kStrip * kBytes;
    const int top = job_.region.y + static_cast<int>(blockIdx.y) * plan_.rows;
    const int bottom = min(top + plan_.rows, job_.region.bottom());
    const int early = plan_.batches_held - 1;
    typename Plan::Feed feed(
        job_.source, reinterpret_cast<uint8_t*>(bands_ + plan_.band_entries() + plan_.ring_entries()),
        plan_.stride, x - plan_.margin, x + Plan::kStrip * kBytes + plan_.margin, rule_.across_count() / 2,
        top - rule_.down_count() / 2, early + ceil_div(bottom - top, kBatch));
    make_bands();
    const int own = static_cast<int>(threadIdx.x / kWarp) * kTiles * kMmaOutputs * kBytes;
    const int read = g() * plan_.stride + plan_.margin + own + (8 * t() - plan_.lead) * kBytes;
    // A thread writes eight bytes at a time, in every eighth row.
    ColumnWriter<uint64_t> writers[kBytes];
#pragma unroll
    for (int i = 0; i < kBytes; ++i) {
      const int at = kBytes == 1 ? t() / 2 * 8 + t() % 2 * kMmaOutputs : 2 * (i * kMmaOutputs + 4 * t());
      writers[i] = {job_, x + own + at, top + g(), kMmaColumns};
    }
    for (int y = top - early * kBatch, slot = 0; y < bottom; y += kBatch) {
      filter_across(feed.next() + read, slot);
      slot = after(slot);
      if (y >= top) filter_down(slot, writers);
    }
  }

 private:
  __device__ static int lane() { return static_cast<int>(threadIdx.x % kWarp); }
  __device__ static int g() { return lane() / 4; }
  __device__ static int t() { return lane() % 4; }
  __device__ int after(int slot) const { return slot + 1 == plan_.batches_held ? 0 : slot + 1; }
  __device__ uint4& ring(int slot, int plane) const {
    return ring_[(slot * kMiddlePlanes + plane) * Plan::kThreads];
  }

  /// The order of a product's inputs and outputs is free. Across, a thread reads eight adjacent samples, and
  /// its outputs are such that it ends with four adjacent ones. Down, the inputs are as that pass leaves
  /// them.
  __device__ void make_bands() const {
    const int channels = job_.source.channels;
    const uint32_t per_channel = ((1U << 16) + channels - 1) / channels;  // exact for any offset here
    const int word = static_cast<int>(threadIdx.x / kWarp), second_row = word % 2, second_half = word / 2;
    const auto across = [&](int step, int i) {
      const int output = g() / 2 * 4 + second_row * 2 + g() % 2;
      const int offset = step * kMmaDepth + 8 * t() + 4 * second_half + i - plan_.lead - output +
                         rule_.across_count() / 2 * channels;
      const int tap = static_cast<int>(offset * per_channel >> 16);
      return offset >= 0 && tap * channels == offset && tap < rule_.across_count() ? rule_.across(tap) : 0;
    };
    const auto down = [&](int step, int i) {
      const int tap =
          step * kMmaDepth + 16 * second_half + i / 2 * 8 + 2 * t() + i % 2 - g() - 8 * second_row;
      return tap >= 0 && tap < rule_.down_count() ? rule_.down(tap) : 0;
    };
    auto* out = reinterpret_cast<uint32_t*>(bands_ + lane()) + word;
    const auto put = [&](int steps, auto weight) {
#pragma unroll 1
      for (int step = 0; step < steps; ++step) {
        const int a = weight(step, 0), b = weight(step, 1), c = weight(step, 2), d = weight(step, 3);
#pragma unroll
        for (int plane = 0; plane < kWeightPlanes; ++plane, out += 4 * kWarp)
          *out = byte_plane(plane, a, b, c, d);
      }
    };
    put(plan_.across_steps, across);
    put(plan_.down_steps, down);
  }

  __device__ void read_band(int step, uint4 (&band)[kWeightPlanes]) const {
#pragma unroll
    for (int plane = 0; plane < kWeightPlanes; ++plane)
      band[plane] = bands_[(step * kWeightPlanes + plane) * kWarp + lane()];
  }

  __device__ static void read_samples(const uint8_t* from, uint2 (&planes)[kBytes]) {
    if constexpr (kBytes == 1) {
      planes[0] = *reinterpret_cast<const uint2*>(from);
    } else {
      const uint4 words = *reinterpret_cast<const uint4*>(from);
      planes[0] = {__byte_perm(words.x, words.y, 0x6420), __byte_perm(words.z, words.w, 0x6420)};
      planes[1] = {__byte_perm(words.x, words.y, 0x7531), __byte_perm(words.z, words.w, 0x7531)};
    }
  }

  /// A ring entry has a word for each half of each tile, and in that a byte for each of four rows.
  __device__ void filter_across(const uint8_t* from, int slot) const {
    const int start = rule_.across_start();
    PlaneSums<kWeightPlanes, kBytes> sums[kTiles][2] = {{start, start}, {start, start}};
    const auto add = [&](int step) {
      uint4 band[kWeightPlanes];
      read_band(step, band);
#pragma unroll
      for (int i = 0; i < 2 * kTiles; ++i) {
        uint2 samples[kBytes];
        read_samples(
            from + i % 2 * kMmaColumns * plan_.stride + (step * kMmaDepth + i / 2 * kMmaOutputs) * kBytes,
            samples);
        sums[i / 2][i % 2].add(band, samples);
      }
    };
    add(0);  // apart, so that its sums need not be cleared first
#pragma unroll 1
    for (int step = 1; step < plan_.across_steps; ++step) add(step);
#pragma unroll
    for (int plane = 0; plane < kMiddlePlanes; ++plane) {
      const auto word = [&](int tile, int half) {
        const auto value = [&](int row) {
          return rule_.middle(sums[tile][row / 2].total(2 * half + row % 2));
        };
        return byte_plane(plane, value(0), value(1), value(2), value(3));
      };
      ring(slot, plane) = {word(0, 0), word(0, 1), word(1, 0), word(1, 1)};
    }
  }

  __device__ void filter_down(int slot, ColumnWriter<uint64_t> (&writers)[kBytes]) const {
    PlaneSums<kWeightPlanes, kMiddlePlanes, Rule::kSignedMiddle> sums[2 * kTiles];
    const auto add = [&](int step) {
      uint4 band[kWeightPlanes];
      read_band(plan_.across_steps + step, band);
      uint2 middles[2 * kTiles][kMiddlePlanes];
#pragma unroll
      for (int plane = 0; plane < kMiddlePlanes; ++plane) {
        // An odd last batch is paired with the first, which has no weight there.
        const uint4 upper = ring(slot, plane), lower = ring(after(slot), plane);
        middles[0][plane] = {upper.x, lower.x};
        middles[1][plane] = {upper.y, lower.y};
        middles[2][plane] = {upper.z, lower.z};
        middles[3][plane] = {upper.w, lower.w};
      }
#pragma unroll
      for (int i = 0; i < 2 * kTiles; ++i) sums[i].add(band, middles[i]);
      slot = after(after(slot));
    };
    add(0);
#pragma unroll 1
    for (int step = 1; step < plan_.down_steps; ++step) add(step);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      int values[kTiles][4];
#pragma unroll
      for (int i = 0; i < 4 * kTiles; ++i)
        values[i / 4][i % 4] = rule_.finish(sums[i / 2].total(2 * half + i % 2));
      write_row(values, job_.target.max_value(), writers);
    }
  }

  __device__ static void write_row(const int (&values)[kTiles][4], int max_value,
                                   ColumnWriter<uint64_t> (&writers)[kBytes]) {
    if constexpr (kBytes == 1) {
      // Neighbours trade a word, so that four threads fill a sector of 32 bytes.
      const uint32_t left = saturated_bytes(values[0]), right = saturated_bytes(values[1]);
      const bool odd = t() % 2 != 0;
      const uint32_t traded = __shfl_xor_sync(kWholeWarp, odd ? left : right, 1);
      writers[0].write({uint64_t{odd ? right : traded} << 32 | (odd ? traded : left)});
    } else {
#pragma unroll
      for (int tile = 0; tile < kTiles; ++tile)
        writers[tile].write({saturated_words(values[tile], max_value)});
    }
  }

  const WindowJob& job_;
  const Rule& rule_;
  const Plan& plan_;
  uint4 *bands_, *ring_;
};

template <class Rule>
__global__ void __launch_bounds__(SlidingPlan<Rule>::kThreads)
    sliding_kernel(const __grid_constant__ WindowJob job, const __grid_constant__ Rule rule,
                   const __grid_constant__ SlidingPlan<Rule> plan) {
  extern __shared__ uint4 sliding_memory[];
  SlidingWindow<Rule>(job, rule, plan, sliding_memory).run();
}

/// False, with nothing done, if the ring does not fit this GPU's shared memory.
template <class Rule>
bool run_sliding(const Executor& executor, const WindowJob& job, const Rule& rule) {
  using Plan = SlidingPlan<Rule>;
  Plan plan(job, rule);

  Grid grid{{},
            Plan::kThreads,
            plan.shared_bytes(),
            attribute_of(executor, cudaDevAttrMaxSharedMemoryPerBlockOptin)};
  if (grid.shared_bytes > static_cast<size_t>(grid.max_shared_bytes)) return false;
  // Each cut of a strip filters the window's height again, so there are only as many as fill the GPU. Long
  // walks end at different times, and a second wave evens that out.
  const int strips = ceil_div(job.region.right() * job.source.pixel_bytes() - plan.first_x,
                              Plan::kStrip * Plan::kSampleBytes);
  const int resident = resident_blocks(executor, grid, sliding_kernel<Rule>);
  const auto rows_for = [&](int waves) {
    return round_up(ceil_div(job.region.height, std::max(1, waves * resident / strips)), Plan::kBatch);
  };
  constexpr int kLongWalk = 4;  // in heights of the ring
  plan.rows = rows_for(rows_for(1) > kLongWalk * plan.batches_held * Plan::kBatch ? 2 : 1);
  grid.blocks = dim3(strips, ceil_div(job.region.height, plan.rows));
  launch(executor, grid, sliding_kernel<Rule>, job, rule, plan);
  return true;
}

}  // namespace keen
