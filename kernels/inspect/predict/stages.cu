// The stages that go through a whole frame have kernels of their own. The others run their reference.
#include "kernels/inspect/base/pairs.cuh"
#include "kernels/inspect/predict/stages.h"

namespace keen {
namespace {

/// The samples that a thread makes, and how. Several rows keep enough loads in flight.
template <class Job>
struct Share {
  static constexpr int kColumns = 1, kRows = 4;

  __device__ static void make(const Job& job, int x, int top) {
#pragma unroll
    for (int y = top; y < top + kRows; ++y) {
      if (y < job.target.height) job.at(x, y);
    }
  }
};

template <>
struct Share<FlattenJob> {
  static constexpr int kWords = 4, kColumns = 2 * kWords, kRows = 4;

  __device__ static void make(const FlattenJob& job, int left, int top) {
    // These rows lie between the same two squares.
    const int squares = job.background_rows.height;
    const Between rows(top, squares);
    const auto above = aligned_run_at<kWords>(job.background_rows.row<int16_t>(rows.first) + left),
               below = aligned_run_at<kWords>(job.background_rows.row<int16_t>(rows.second) + left);
    const RunReader levels(job.levels.row<int16_t>(top) + left);
    PairRun<kWords> flat[kRows];
#pragma unroll
    for (int y = 0; y < kRows; ++y) {
      const auto own = levels.at<kColumns>(y * (job.levels.stride / 2));
      const int share = Between(top + y, squares).share;
      flat[y] = run_of<kWords>([&](int x) { return flat_level(own[x], above[x], below[x], share); });
    }
#pragma unroll
    for (int y = 0; y < kRows; ++y) {
      if (job.weights.data) {
        const auto weights = aligned_run_at<kWords>(job.weights.row<int16_t>(top + y) + left);
        flat[y] = run_of<kWords>([&](int x) { return scale(flat[y][x], weights[x]); });
      }
      put_run(job.target, left, top + y, flat[y]);
    }
  }
};

template <>
struct Share<WhitenJob> {
  static constexpr int kWords = 2, kColumns = 2 * kWords, kRows = 4;

  __device__ static void make(const WhitenJob& job, int left, int top) {
    PairRun<kWords + 2> flat[kRows + 2 * kWhiteningRadius];
    Pair maximum = 0, minimum = 0;
#pragma unroll
    for (int y = 0; y < kRows + 2 * kWhiteningRadius; ++y) {
      const int16_t* row = job.flat.row<int16_t>(top + y - kWhiteningRadius) + left;
      const auto middle = aligned_run_at<kWords>(row);
      flat[y] = {{aligned_run_at<1>(row - 2).pairs[0], middle.pairs[0], middle.pairs[1],
                  aligned_run_at<1>(row + kColumns).pairs[0]}};
#pragma unroll
      for (const Pair pair : flat[y].pairs)
        maximum = __vmaxs2(maximum, pair), minimum = __vmins2(minimum, pair);
    }
    int gain = kWhole + 1;
#pragma unroll
    for (const int tap : job.filter.taps) gain += 2 * magnitude(tap);
    const int largest =
        std::max(std::max(low_of(maximum), high_of(maximum)), -std::min(low_of(minimum), high_of(minimum)));
    // Sums seldom come near saturating, and take half as long without it.
    if (int64_t{largest} * gain >> 15 > INT16_MAX - 2 * kWhiteningPairs) {
#pragma unroll 1
      for (int i = 0; i < kColumns * kRows; ++i) {
        if (job.target.bounds().contains(left + i % kColumns, top + i / kColumns))
          job.at(left + i % kColumns, top + i / kColumns);
      }
      return;
    }
#pragma unroll
    for (int y = 0; y < kRows; ++y) {
      put_run(job.target, left, top + y, run_of<kWords>([&](int x) {
                const auto at = [&](int dx, int dy) {
                  return flat[y + kWhiteningRadius + dy][x + kWhiteningRadius + dx];
                };
                int predicted = 0;
#pragma unroll
                for (int i = 0; i < kWhiteningPairs; ++i)
                  predicted +=
                      scale(at(pair_dx(i), pair_dy(i)) + at(-pair_dx(i), -pair_dy(i)), job.filter.taps[i]);
                return job.finished(at(0, 0) - predicted, left + x, top + y);
              }));
    }
  }
};

template <>
struct Share<TolerateJob> {
  static constexpr int kWords = 4, kColumns = 2 * kWords, kRows = 1;

  /// The least and the most level in the disc round each pixel.
  __device__ static void look_round(const Plane& plane, int left, int y, int radius_squared, int radius,
                                    PairRun<kWords>& low, PairRun<kWords>& high) {
    for (int dy = -radius; dy <= radius; ++dy) {
      for (int dx = -radius; dx <= radius; ++dx) {
        if (dx * dx + dy * dy > radius_squared) continue;
        const auto near = RunReader(plane.row<int16_t>(y + dy) + left + dx).at<kColumns>(0);
#pragma unroll
        for (int i = 0; i < kWords; ++i)
          low.pairs[i] = __vmins2(low.pairs[i], near.pairs[i]),
          high.pairs[i] = __vmaxs2(high.pairs[i], near.pairs[i]);
      }
    }
  }

  __device__ static void make(const TolerateJob& job, int left, int y) {
    const auto run = [&](const Plane& plane) { return aligned_run_at<kWords>(plane.row<int16_t>(y) + left); };
    const auto own = run(job.levels), other = run(job.expected);
    auto weights = run(job.weights);
    const Tolerance tolerance = *job.tolerance;
    const int radius = tolerance.radius;
    if (radius == 0)
      return put_run(job.target, left, y,
                     run_of<kWords>([&](int x) { return scale(own[x] - other[x], weights[x]); }));

#pragma unroll
    for (int side = 0; side < 4; ++side) {
      const int step = side % 2 == 0 ? radius : -radius;
      const auto near =
          RunReader(job.weights.row<int16_t>(side < 2 ? y : y + step) + left + (side < 2 ? step : 0))
              .at<kColumns>(0);
#pragma unroll
      for (int i = 0; i < kWords; ++i) weights.pairs[i] = __vmins2(weights.pairs[i], near.pairs[i]);
    }
    auto own_low = own, own_high = own, other_low = other, other_high = other;
    look_round(job.levels, left, y, tolerance.radius_squared, radius, own_low, own_high);
    look_round(job.expected, left, y, tolerance.radius_squared, radius, other_low, other_high);
    put_run(job.target, left, y, run_of<kWords>([&](int x) {
              return scale(tolerated({own[x], own_low[x], own_high[x]},
                                     {other[x], other_low[x], other_high[x]}, tolerance.share),
                           weights[x]);
            }));
  }
};

template <class Job>
__global__ void stage_kernel(const __grid_constant__ Job job) {
  const int x = thread_x() * Share<Job>::kColumns, y = thread_y() * Share<Job>::kRows;
  if (x < job.target.width && y < job.target.height) Share<Job>::make(job, x, y);
}

template <class Job>
void start(const Executor& executor, const Job& job) {
  launch(executor,
         grid_over(ceil_div(job.target.width, Share<Job>::kColumns),
                   ceil_div(job.target.height, Share<Job>::kRows), {kWarp, 4}),
         stage_kernel<Job>, job);
}

/// A thread sums half of a square.
__global__ void square_mean_kernel(const __grid_constant__ SquareMeanJob job) {
  constexpr int kColumns = kBackgroundSide / 2, kWords = kColumns / 2;
  const int left = thread_x() * kColumns, top = thread_y() * kBackgroundSide;
  const int rows = left < job.levels.width ? std::min(int{kBackgroundSide}, job.levels.height - top) : 0;
  int sum = 0, count = 0;
#pragma unroll 8
  for (int y = top; y < top + rows; ++y) {
    const auto levels = RunReader(job.levels.row<int16_t>(y) + left).at<kColumns>(0);
    PairRun<kWords> weights{{~0U, ~0U, ~0U, ~0U}};
    if (job.weights.data) weights = aligned_run_at<kWords>(job.weights.row<int16_t>(y) + left);
#pragma unroll
    for (int i = 0; i < kWords; ++i) {
      const Pair counted = __vminu2(weights.pairs[i], kBoth) & bits_before(left + 2 * i, job.levels.width);
      const int ones = static_cast<int>(__byte_perm(counted, 0, 0x4420));
      sum = __dp2a_lo(static_cast<int>(levels.pairs[i]), ones, sum), count += static_cast<int>(counted);
    }
  }
  sum = sum_of_lanes<2>(sum), count = sum_of_lanes<2>(low_of(count) + high_of(count));
  if (left % kBackgroundSide == 0 && left < job.levels.width)
    put(job.target, left / kBackgroundSide, thread_y(), SquareMeanJob::mean_of(sum, count));
}

void start(const Executor& executor, const SquareMeanJob& job) {
  launch(executor, grid_over(2 * job.target.width, job.target.height, {2 * kWarp, 1}), square_mean_kernel,
         job);
}

constexpr int kWarpSide = 64, kWarpBands = 4, kWarpRows = kWarpSide / kWarpBands;
/// Holds the source of a block at any turn, with steps 3% too long.
constexpr int kWarpTile = 104;

/// A block has a thread for each 256th of a pixel. They first make a table of the weights, and fetch their
/// source: its rows cross the cache's lines, which makes each load from there cost several.
template <bool kWithWeights>
__global__ void __launch_bounds__(256) warp_kernel(const __grid_constant__ WarpJob job) {
  __shared__ uint2 table[256];
  __shared__ int2 row_starts[kWarpSide];
  __shared__ Pair tile[kWarpTile][kWarpTile / 2];
  const WarpMap map = *job.map;
  const auto own = static_cast<int>(threadIdx.y * kWarpSide + threadIdx.x);
  const int block_x = static_cast<int>(blockIdx.x) * kWarpSide,
            block_y = static_cast<int>(blockIdx.y) * kWarpSide;
  const std::array<int, 4> weights = WarpJob::weights_at(own);
  table[own] = make_uint2(pair_of(weights[0], weights[1]), pair_of(weights[2], weights[3]));
  if (own < kWarpSide)
    row_starts[own] =
        make_int2(WarpJob::along(block_y + own, map.down_x), WarpJob::along(block_y + own, map.down_y));
  // The first and the last sample that the block reads, one way.
  const auto span = [&](int origin, int across, int down) {
    const int a = WarpJob::along(block_x, across), b = WarpJob::along(block_x + kWarpSide - 1, across),
              c = WarpJob::along(block_y, down), d = WarpJob::along(block_y + kWarpSide - 1, down);
    return make_int2(((origin + std::min(a, b) + std::min(c, d)) >> 8) - 1,
                     ((origin + std::max(a, b) + std::max(c, d)) >> 8) + 2);
  };
  const int2 columns = span(map.left, map.across_x, map.down_x),
             rows = span(map.top, map.across_y, map.down_y);
  if (const int x = (columns.x & ~1) + 2 * static_cast<int>(threadIdx.x); x <= columns.y) {
    const int column = clamped(x, -kLevelBorder, job.source.width + 1) & ~1;
#pragma unroll 6
    for (int y = rows.x + static_cast<int>(threadIdx.y); y <= rows.y; y += kWarpBands)
      tile[y - rows.x][threadIdx.x] =
          aligned_run_at<1>(job.source.row<int16_t>(clamped(y, -kLevelBorder, job.source.height + 1)) +
                            column)
              .pairs[0];
  }
  __syncthreads();

  const int x = thread_x(), top = thread_y() * kWarpRows;
  const int count = x < job.target.width ? std::min(int{kWarpRows}, job.target.height - top) : 0;
  const int first_u = map.left + WarpJob::along(x, map.across_x),
            first_v = map.top + WarpJob::along(x, map.across_y);
  const int corner = (rows.x + 1) * kWarpTile + (columns.x & ~1) + 1;
  const auto weight_stride = static_cast<int>(job.weights.stride / 2);
  uint8_t *out = job.target.row(top) + 2 * x, *weight_out = job.target_weights.row(top) + 2 * x;
#pragma unroll 4
  for (int i = 0; i < count; ++i, out += job.target.stride, weight_out += job.target_weights.stride) {
    const int2 start = row_starts[threadIdx.y * kWarpRows + i];
    const int u = first_u + start.x, v = first_v + start.y, nearest_x = (u + 128) >> 8,
              nearest_y = (v + 128) >> 8;
    const bool inside = static_cast<unsigned>(nearest_x) < static_cast<unsigned>(job.source.width) &&
                        static_cast<unsigned>(nearest_y) < static_cast<unsigned>(job.source.height);
    const int16_t* samples =
        reinterpret_cast<const int16_t*>(tile) + ((v >> 8) * kWarpTile + (u >> 8) - corner);
    const auto weighed = [](uint2 by, auto value) {
      return scale(value(0), low_of(by.x)) + scale(value(1), high_of(by.x)) + scale(value(2), low_of(by.y)) +
             scale(value(3), high_of(by.y));
    };
    const uint2 across = table[u & 255];
    const int level = weighed(table[v & 255], [&](int row) {
      return weighed(across, [&](int column) { return samples[row * kWarpTile + column]; });
    });
    *reinterpret_cast<int16_t*>(out) = static_cast<int16_t>(job.finished(inside ? level : 0, map.gain));
    if (kWithWeights)
      *reinterpret_cast<int16_t*>(weight_out) =
          inside ? __ldg(job.weights.row<int16_t>(0) + (nearest_y * weight_stride + nearest_x)) : int16_t{0};
  }
}

void start(const Executor& executor, const WarpJob& job) {
  launch(executor,
         grid_over(job.target.width, ceil_div(job.target.height, kWarpRows), {kWarpSide, kWarpBands}),
         job.target_weights.data ? warp_kernel<true> : warp_kernel<false>, job);
}

}  // namespace

template <class Job>
void StageKernel<Job>::cuda(const Executor& executor, const Job& job) {
  start(executor, job);
}

KEEN_EVERY_STAGE(cuda, const Executor&);

}  // namespace keen
