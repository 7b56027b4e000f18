#include "kernels/luma/level_counts.h"
#include "kernels/support/launch.cuh"

namespace keen {
namespace {

/// A block has a thread for each column of its tile. Two counts share a word, so that all fit shared memory,
/// and a tile has too few pixels to overflow one.
constexpr int kCountColumns = 512, kCountRows = 32;
static_assert(kCountColumns * kCountRows <= UINT16_MAX);

__global__ void count_levels_kernel(LevelCountJob job) {
  __shared__ uint32_t pairs[kLevelCount / 2];
  for (unsigned i = threadIdx.x; i < kLevelCount / 2; i += kCountColumns) pairs[i] = 0;
  __syncthreads();
  const int x = thread_x(), top = thread_y() * kCountRows;
  const int bottom = x < job.levels.width ? std::min(top + kCountRows, job.levels.height) : top;
#pragma unroll 8
  for (int y = top; y < bottom; ++y) {
    const int level = level_at(job.levels, x, y);
    atomicAdd(&pairs[level / 2], 1U << (level % 2 * 16));
  }
  __syncthreads();
  for (unsigned level = threadIdx.x; level < kLevelCount; level += kCountColumns) {
    const auto count = static_cast<uint16_t>(pairs[level / 2] >> (level % 2 * 16));
    if (count != 0) atomicAdd(&job.counts[level], count);
  }
}

}  // namespace

void LevelCountKernel::cuda(const Executor& executor, const LevelCountJob& job) {
  launch(executor, grid_over(job.levels.width, ceil_div(job.levels.height, kCountRows), {kCountColumns, 1}),
         count_levels_kernel, job);
}

}  // namespace keen
