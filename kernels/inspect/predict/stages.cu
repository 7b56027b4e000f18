// The stages that go through a whole frame have kernels of their own. The others run their reference.
#include "kernels/inspect/pairs.cuh"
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
    Run<kWords> flat[kRows];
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
    Run<kWords + 2> flat[kRows + 2 * kWhiteningReach];
    Pair most = 0, least = 0;
#pragma unroll
    for (int y = 0; y < kRows + 2 * kWhiteningReach; ++y) {
      const int16_t* row = job.flat.row<int16_t>(top + y - kWhiteningReach) + left;
      const auto middle = aligned_run_at<kWords>(row);
      flat[y] = {{aligned_run_at<1>(row - 2).pairs[0], middle.pairs[0], middle.pairs[1],
                  aligned_run_at<1>(row + kColumns).pairs[0]}};
#pragma unroll
      for (const Pair pair : flat[y].pairs) most = __vmaxs2(most, pair), least = __vmins2(least, pair);
    }
    int gain = kWhole + 1;
#pragma unroll
    for (const int tap : job.filter.taps) gain += 2 * magnitude(tap);
    const int largest =
        std::max(std::max(low_of(most), high_of(most)), -std::min(low_of(least), high_of(least)));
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
                  return flat[y + kWhiteningReach + dy][x + kWhiteningReach + dx];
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
  __device__ static void look_round(const Plane& plane, int left, int y, int reach_squared, int reach,
                                    Run<kWords>& low, Run<kWords>& high) {
    for (int dy = -reach; dy <= reach; ++dy) {
      for (int dx = -reach; dx <= reach; ++dx) {
        if (dx * dx + dy * dy > reach_squared) continue;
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
    const int reach = tolerance.reach;
    if (reach == 0)
      return put_run(job.target, left, y,
                     run_of<kWords>([&](int x) { return scale(own[x] - other[x], weights[x]); }));

#pragma unroll
    for (int side = 0; side < 4; ++side) {
      const int step = side % 2 == 0 ? reach : -reach;
      const auto near =
          RunReader(job.weights.row<int16_t>(side < 2 ? y : y + step) + left + (side < 2 ? step : 0))
              .at<kColumns>(0);
#pragma unroll
      for (int i = 0; i < kWords; ++i) weights.pairs[i] = __vmins2(weights.pairs[i], near.pairs[i]);
    }
    auto own_low = own, own_high = own, other_low = other, other_high = other;
    look_round(job.levels, left, y, tolerance.reach_squared, reach, own_low, own_high);
    look_round(job.expected, left, y, tolerance.reach_squared, reach, other_low, other_high);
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

/// A thread sums a column of a square.
__global__ void square_mean_kernel(const __grid_constant__ SquareMeanJob job) {
  const int x = thread_x(), row = thread_y();
  int sum = 0, count = 0;
#pragma unroll
  for (int y = row * kBackgroundSide; y < (row + 1) * kBackgroundSide; ++y) {
    const bool inside = x < job.levels.width && y < job.levels.height;
    const int level = inside ? level_at(job.levels, x, y) : 0;
    const bool counts = inside && (!job.weights.data || level_at(job.weights, x, y) != 0);
    sum += counts ? level : 0, count += counts;
  }
  sum = sum_of_lanes<kBackgroundSide>(sum), count = sum_of_lanes<kBackgroundSide>(count);
  if (x % kBackgroundSide == 0 && x < job.levels.width)
    put(job.target, x / kBackgroundSide, row, SquareMeanJob::mean_of(sum, count));
}

void start(const Executor& executor, const SquareMeanJob& job) {
  launch(executor, grid_over(job.levels.width, job.target.height, {256, 1}), square_mean_kernel, job);
}

constexpr int kWarpRows = 8;

/// A block has a thread for each 256th of a pixel, and they first make a table of the weights.
__global__ void __launch_bounds__(256) warp_kernel(const __grid_constant__ WarpJob job) {
  __shared__ int4 table[256];
  const auto offset = static_cast<int>(threadIdx.y * blockDim.x + threadIdx.x);
  table[offset] = make_int4(cubic_weight(256 + offset), cubic_weight(offset), cubic_weight(256 - offset),
                            cubic_weight(512 - offset));
  const WarpMap map = *job.map;
  __syncthreads();
  const int x = thread_x(), top = thread_y() * kWarpRows;
  if (x >= job.target.width) return;
#pragma unroll 4
  for (int y = top; y < top + kWarpRows; ++y) {
    job.at(map, x, std::min(y, job.target.height - 1), [&](int fraction) {
      const int4 weights = table[fraction];
      return std::array<int, 4>{weights.x, weights.y, weights.z, weights.w};
    });
  }
}

void start(const Executor& executor, const WarpJob& job) {
  launch(executor, grid_over(job.target.width, ceil_div(job.target.height, kWarpRows), {64, 4}), warp_kernel,
         job);
}

}  // namespace

template <class Job>
void StageKernel<Job>::cuda(const Executor& executor, const Job& job) {
  start(executor, job);
}

KEEN_EVERY_STAGE(cuda, const Executor&);

}  // namespace keen
