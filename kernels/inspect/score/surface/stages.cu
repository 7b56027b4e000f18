#include "kernels/inspect/base/runs.cuh"
#include "kernels/inspect/score/surface/stages.h"
#include "kernels/support/stage.cuh"

namespace keen {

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

template <>
void start_stage(const Executor& executor, const SquareMeanJob& job) {
  launch(executor, grid_over(2 * job.target.width, job.target.height, {2 * kWarp, 1}), square_mean_kernel,
         job);
}

template void RunMedianKernel<LightJob>::cuda(const Executor&, const LightJob&);
KEEN_CUDA_STAGE(SquareMeanJob);
KEEN_CUDA_STAGE(SquareMedianJob);
KEEN_CUDA_STAGE(BackgroundRowsJob);
KEEN_CUDA_STAGE(FlattenJob);
KEEN_CUDA_STAGE(BlendJob);
KEEN_CUDA_STAGE(ShadeJob);

}  // namespace keen
