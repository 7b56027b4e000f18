// One launch covers all scales. A block builds the integral images of one tile in shared memory. While many
// of its windows are still passing, each has a thread, and the survivors are compacted after every stage. The
// last few have a warp each, whose lanes share a stage's features.
#include <cstring>

#include "kernels/cascade/classify.h"
#include "kernels/support/launch.cuh"

namespace keen {

extern __shared__ int tile_memory[];

namespace {

constexpr int kThreads = 256, kWarps = kThreads / kWarp;
/// With no more windows than this, whole warps are faster.
constexpr int kFewWindows = 48;

__global__ void shrink_kernel(ShrinkJob job) {
  const auto row = static_cast<int>(blockIdx.x);
  const Scale scale = job.scale_with_row(row);
  const Tap* taps = job.taps + scale.first_tap;
  const int y = row - scale.first_row;
  const Tap down = taps[scale.width + y];
  uint8_t* out = job.pixels + scale.offset + static_cast<size_t>(y) * scale.stride;
#pragma unroll 4
  for (auto x = static_cast<int>(threadIdx.x); x < scale.width; x += kThreads)
    out[x] = shrunken_pixel(job.levels, taps[x], down);
}

__device__ inline int rect_sum(const int* window, const uint16_t* corners) {
  return window[corners[0]] - window[corners[1]] - window[corners[2]] + window[corners[3]];
}

/// All of a block's threads build the tables together. Every line is summed by one thread.
class TileIntegrals {
 public:
  __device__ TileIntegrals(const TileLayout& tile, int* table, const uint8_t* pixels, int stride, int width,
                           int height)
      : tile_(tile), table_(table), pixels_(pixels), stride_(stride), width_(width), height_(height) {}

  __device__ void build(bool squares) const {
    const auto thread = static_cast<int>(threadIdx.x);
#pragma unroll 4
    for (int y = thread / kWarp; y <= height_; y += kWarps) {
      for (int x = thread % kWarp; x <= width_; x += kWarp) {
        const int pixel = x > 0 && y > 0 ? __ldg(pixels_ + (y - 1) * stride_ + x - 1) : 0;
        table_[tile_.at(x, y)] = squares ? pixel * pixel : pixel;
      }
    }
    __syncthreads();
    for (int y = thread; y <= height_; y += kThreads)
      accumulate(width_ + 1, [&](int x) { return tile_.at(x, y); });
    __syncthreads();
    if (!squares && tile_.tilted != 0) build_tilted();
    for (int x = thread; x <= width_; x += kThreads)
      accumulate(height_ + 1, [&](int y) { return tile_.at(x, y); });
    __syncthreads();
  }

 private:
  /// Several loads go out before the first store, which they would otherwise wait for.
  template <class Place>
  __device__ void accumulate(int count, Place place) const {
    constexpr int kAtOnce = 8;
    int sum = 0;
    for (int first = 0; first < count; first += kAtOnce) {
      int values[kAtOnce];
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) values[i] = first + i < count ? table_[place(first + i)] : 0;
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        if (first + i < count) table_[place(first + i)] = sum += values[i];
      }
    }
  }

  /// From the sums along rows: a wedge is those up to one diagonal, less those up to the other.
  __device__ void build_tilted() const {
    int* tilted = table_ + tile_.tilted;
    // Every line walks all rows: with bounds from min and max, CUDA 13.0 makes code that runs past them.
    for (auto line = static_cast<int>(threadIdx.x); line <= width_ + height_; line += kThreads) {
      for (int y = 0, x = line, sum = 0; y <= height_; ++y, --x) {
        if (x >= 0 && x <= width_) tilted[tile_.at(x, y)] = sum += table_[tile_.at(x, y)];
      }
    }
    __syncthreads();
    for (auto line = static_cast<int>(threadIdx.x); line <= width_ + height_; line += kThreads) {
      for (int y = 0, x = line - height_, sum = 0; y <= height_; ++y, ++x) {
        if (x > 0 && x <= width_) tilted[tile_.at(x, y)] -= sum += table_[tile_.at(x - 1, y)];
      }
    }
    __syncthreads();
  }

  const TileLayout& tile_;
  int* table_;
  const uint8_t* pixels_;
  int stride_, width_, height_;
};

template <bool kLbp>
struct Window {
  const Program& program;
  const int* table;
  float norm;

  /// Of every `step`th of a stage's trees, from the `first`.
  __device__ int votes(const PackedStage& stage, int first, int step) const {
    int sum = 0;
#pragma unroll 2
    for (int index = stage.stumps.begin + first; index < stage.stumps.end; index += step) {
      const PackedNode node = node_at(index);
      if (takes_first_side(node, index)) sum += node.votes[0];
    }
    for (int tree = stage.trees.begin + first; tree < stage.trees.end; tree += step) {
      int index = program.trees[tree].begin;
      do {
        const PackedNode node = node_at(index);
        const bool first_side = takes_first_side(node, index);
        sum += first_side ? node.votes[0] : node.votes[1];
        index = __ldg(&program.extras[index].next[first_side ? 0 : 1]);
      } while (index != 0);
    }
    return sum;
  }

  __device__ PackedNode node_at(int index) const {
    const auto* words = reinterpret_cast<const uint4*>(program.nodes + index);
    const uint4 loaded[] = {__ldg(words), __ldg(words + 1), __ldg(words + 2)};
    PackedNode node;
    memcpy(&node, loaded, sizeof node);
    return node;
  }

  __device__ bool takes_first_side(const PackedNode& node, int index) const {
    if constexpr (kLbp) {
      const auto at = [&](int x, int y) { return table[node.corners[x] + node.corners[4 + y]]; };
      const auto block = [&](int x, int y) {
        return at(x, y) - at(x + 1, y) - at(x, y + 1) + at(x + 1, y + 1);
      };
      const auto bit = [&](int x, int y) { return static_cast<int>(block(x, y) >= block(1, 1)); };
      const uint32_t word = __ldg(&program.extras[index].subset[bit(0, 0) * 4 + bit(1, 0) * 2 + bit(2, 0)]);
      return (word >> (bit(2, 1) * 16 + bit(2, 2) * 8 + bit(1, 2) * 4 + bit(0, 2) * 2 + bit(0, 1)) & 1) != 0;
    }
    const auto term = [&](int i) {
      return node.weights[i] * static_cast<float>(rect_sum(table, node.corners + 4 * i));
    };
    float value = term(0) + term(1);
    if (node.weights[2] != 0) value += term(2);
    return value < node.threshold * norm;
  }
};

/// Every thread of a warp must call it.
__device__ inline void append_if(bool wanted, int window, uint16_t* list, int* count) {
  const unsigned lane = threadIdx.x % kWarp, wanting = __ballot_sync(kWholeWarp, wanted);
  const int first =
      __shfl_sync(kWholeWarp, lane == 0 && wanting != 0 ? atomicAdd(count, __popc(wanting)) : 0, 0);
  if (wanted) list[first + __popc(wanting & ((1U << lane) - 1))] = static_cast<uint16_t>(window);
}

template <bool kLbp>
__global__ void __launch_bounds__(kThreads) classify_kernel(const __grid_constant__ ClassifyJob job) {
  int* counts = tile_memory;  // stage n reads count n % 3, fills the next, and clears the third
  const auto thread = static_cast<int>(threadIdx.x);
  const TileStart start = job.tiles[blockIdx.x];
  const Scale scale = job.scales[start.scale];
  const Program& program = job.programs[scale.step - 1];
  const TileLayout& tile = program.tile;
  const int windows = tile.columns * tile.rows, row_shift = bits_in(tile.columns) - 1;
  int* table = counts + 3;
  auto* norms = reinterpret_cast<float*>(table + tile.entries());
  auto* lists = reinterpret_cast<uint16_t*>(norms + windows);
  const auto column_of = [&](int window) { return window & (tile.columns - 1); };
  const auto table_of = [&](int window) {
    return table + tile.window_at(column_of(window), window >> row_shift);
  };
  const auto hit_of = [&](int window) {
    return Hit{start.scale, start.row + (window >> row_shift), start.column + column_of(window)};
  };
  const auto exists = [&](int window) {
    return window < windows && hit_of(window).row < scale.rows && hit_of(window).column < scale.columns;
  };

  if (thread < 3) counts[thread] = 0;
  const int x = start.column * tile.step, y = start.row * tile.step;
  const TileIntegrals integrals(
      tile, table, job.pixels + scale.offset + static_cast<size_t>(y) * scale.stride + x, scale.stride,
      std::min(tile.width - 1, scale.width - x), std::min(tile.height - 1, scale.height - y));
  if constexpr (!kLbp) {
    integrals.build(true);
    for (int window = thread; window < windows; window += kThreads) {
      if (exists(window)) norms[window] = __uint_as_float(rect_sum(table_of(window), program.norm_corners));
    }
    __syncthreads();
  }
  integrals.build(false);

  for (int window = thread; window < round_up(windows, kWarp); window += kThreads) {
    bool lives = false;
    if (exists(window)) {
      float norm = 0;
      if constexpr (!kLbp) {
        const int64_t sum = rect_sum(table_of(window), program.norm_corners);
        const int64_t squares = __float_as_uint(norms[window]);
        norm = norms[window] = std::sqrt(static_cast<float>(squares * program.norm_pixels - sum * sum));
      }
      const bool tried = kLbp || norm > static_cast<float>(kMinDeviation * program.norm_pixels);
      const PackedStage stage = program.stages[0];
      lives = tried && Window<kLbp>{program, table_of(window), norm}.votes(stage, 0, 1) >= stage.threshold;
      const Hit hit = hit_of(window);
      job.rejected[scale.offset + static_cast<size_t>(hit.row) * scale.stride + hit.column] = tried && !lives;
    }
    append_if(lives, window, lists + windows, &counts[1]);
  }
  __syncthreads();

  int index = 1;
  for (; index < program.stage_count && counts[index % 3] > kFewWindows; ++index) {
    const int count = counts[index % 3];
    const PackedStage stage = program.stages[index];
    if (thread == 0) counts[(index + 2) % 3] = 0;
    for (int i = thread; i < round_up(count, kWarp); i += kThreads) {
      const int window = i < count ? lists[index % 2 * windows + i] : 0;
      const bool lives = i < count && Window<kLbp>{program, table_of(window), norms[window]}.votes(
                                          stage, 0, 1) >= stage.threshold;
      append_if(lives, window, lists + (index + 1) % 2 * windows, &counts[(index + 1) % 3]);
    }
    __syncthreads();
  }

  const int lane = thread % kWarp;
  for (;;) {
    const int i = __shfl_sync(kWholeWarp, lane == 0 ? atomicAdd(&counts[(index + 1) % 3], 1) : 0, 0);
    if (i >= counts[index % 3]) return;
    const int window = lists[index % 2 * windows + i];
    const Window<kLbp> own{program, table_of(window), norms[window]};
    bool lives = true;
    for (int later = index; lives && later < program.stage_count; ++later) {
      const PackedStage stage = program.stages[later];
      lives = sum_of_lanes(own.votes(stage, lane, kWarp)) >= stage.threshold;
    }
    if (lives && lane == 0 && __ldcg(&job.hits->count) <= kMaxHits) {
      if (const unsigned slot = atomicAdd(&job.hits->count, 1U); slot < kMaxHits)
        job.hits->items[slot] = hit_of(window);
    }
  }
}

/// Cancels the hits that a scan from the left would have skipped: those after an odd number of rejected
/// ones.
__global__ void skip_kernel(const __grid_constant__ ClassifyJob job) {
  const auto count = static_cast<int>(std::min(job.hits->count, unsigned{kMaxHits}));
  for (int i = thread_x(); i < count; i += static_cast<int>(gridDim.x) * kThreads) {
    Hit& hit = job.hits->items[i];
    const Scale& scale = job.scales[hit.scale];
    const uint8_t* rejected = job.rejected + scale.offset + static_cast<size_t>(hit.row) * scale.stride;
    int first = hit.column;
    while (first > 0 && rejected[first - 1] != 0) --first;
    if ((hit.column - first) % 2 != 0) hit.scale = -1;
  }
}

}  // namespace

void ShrinkKernel::cuda(const Executor& executor, const ShrinkJob& job) {
  launch(executor, {static_cast<unsigned>(job.rows), kThreads}, shrink_kernel, job);
}

void ClassifyKernel::cuda(const Executor& executor, const ClassifyJob& job) {
  size_t words = 0;
  for (const Program& program : job.programs) {
    const TileLayout& tile = program.tile;
    words = std::max<size_t>(words, tile.entries() + kGpuWordsPerWindow * tile.columns * tile.rows);
  }
  launch(executor, {static_cast<unsigned>(job.tile_count), kThreads, 4 * (3 + words)},
         job.programs[0].lbp ? classify_kernel<true> : classify_kernel<false>, job);
  launch(executor, {16, kThreads}, skip_kernel, job);
}

}  // namespace keen
