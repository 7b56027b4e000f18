#include "kernels/diffuse/paths.h"
#include "kernels/support/team.cuh"

namespace keen {
namespace {

__global__ void path_level_kernel(PathLevelJob job) {
  if (thread_x() < job.columns() && thread_y() < job.rows()) job.run(thread_x(), thread_y());
}

/// Each of a block's columns has a thread.
__global__ void path_match_kernel(const __grid_constant__ PathMatchJob job) {
  using Team = Group<kPathBlock>;
  const int column = thread_x() / kPathBlock, row = thread_y(), frame = static_cast<int>(blockIdx.z);
  if (column >= job.level.block_columns() || row >= job.level.block_rows()) return;
  const PathMatch match = job.match(BlockSums<Team>(), column, row, frame);
  if (Team::first() == 0) job.result(column, row, frame) = match;
}

__global__ void path_average_kernel(const __grid_constant__ PathAverageJob job) {
  const int top = thread_y() * kPathStride;
  if (thread_x() < job.level.width && top < job.level.height) job.run<1, kPathStride>(thread_x(), top);
}

}  // namespace

void PathKernel::cuda(const Executor& executor, const PathLevelJob& job) {
  launch(executor, grid_over(job.columns(), job.rows(), {kWarp, 8}), path_level_kernel, job);
}

void PathKernel::cuda(const Executor& executor, const PathMatchJob& job) {
  Grid grid = grid_over(job.level.block_columns() * kPathBlock, job.level.block_rows(), {2 * kWarp, 2});
  grid.blocks.z = job.frames.count;
  launch(executor, grid, path_match_kernel, job);
}

void PathKernel::cuda(const Executor& executor, const PathAverageJob& job) {
  launch(executor, grid_over(job.level.width, job.level.block_rows() - 1, {kWarp, 4}), path_average_kernel,
         job);
}

}  // namespace keen
