#include "kernels/follow/ferns.h"
#include "kernels/support/launch.cuh"

namespace keen {
namespace {

constexpr int kBlockRows = 8, kRowsPerThread = kFernTile / kBlockRows;
constexpr int kTileCells = kFernTile / kFernCell, kTileSide = kFernTile + kFernWindow;
/// Odd, so that neither a row nor a column meets a bank twice.
constexpr int kTileStride = kTileSide + 1;

__global__ void views_kernel(const __grid_constant__ ViewsJob job) {
  const FrameView view = job.views[blockIdx.z];
  const int x = thread_x(), top = thread_y() * kRowsPerThread;
  if (x >= view.across.count) return;
  for (int y = top; y < min(top + kRowsPerThread, view.down.count); ++y)
    job.levels[view.offset + static_cast<size_t>(y) * view.across.count + x] = view_level(job, view, x, y);
}

/// A block takes a tile of windows, whose integrals it keeps in shared memory: a window reads 400 of them.
__global__ void fern_kernel(const __grid_constant__ FernJob job) {
  __shared__ int sums[kTileSide * kTileStride], squares[kTileSide * kTileStride];
  __shared__ uint32_t best[kTileCells * kTileCells];
  const FrameView view = job.views.views[blockIdx.z];
  const int left = static_cast<int>(blockIdx.x) * kFernTile, top = static_cast<int>(blockIdx.y) * kFernTile;
  if (left >= fern_windows(view.across) || top >= fern_windows(view.down)) return;
  const int x = static_cast<int>(threadIdx.x), thread = static_cast<int>(threadIdx.y) * kFernTile + x;
  for (int i = thread; i < kTileSide * kTileStride; i += kFernTile * kBlockRows) {
    const int column = left + i % kTileStride - 1, row = top + i / kTileStride - 1;
    const bool inside = column >= left && row >= top && column < view.across.count && row < view.down.count;
    sums[i] =
        inside
            ? fern_grey(job.views.levels[view.offset + static_cast<size_t>(row) * view.across.count + column])
            : 0;
    squares[i] = sums[i] * sums[i];
  }
  if (thread < kTileCells * kTileCells) best[thread] = 0;
  const auto accumulate = [&](int between_lines, int along) {
    __syncthreads();
    if (thread >= 2 * kTileSide) return;
    int* line = (thread < kTileSide ? sums : squares) + thread % kTileSide * between_lines;
    for (int i = 0, sum = 0; i < kTileSide; ++i) line[i * along] = sum += line[i * along];
  };
  accumulate(kTileStride, 1);
  accumulate(1, kTileStride);
  __syncthreads();

  for (int y = static_cast<int>(threadIdx.y); y < kFernTile; y += kBlockRows) {
    if (left + x >= fern_windows(view.across) || top + y >= fern_windows(view.down)) break;
    const int at = y * kTileStride + x;
    const auto over_window = [&](const int* table) {
      return table[at] - table[at + kFernWindow] - table[at + kFernWindow * kTileStride] +
             table[at + kFernWindow * (kTileStride + 1)];
    };
    if (fern_spread(over_window(sums), over_window(squares)) < job.min_spread) continue;
    int votes = 0;
    for (int fern = 0; fern < kFerns; ++fern)
      votes += __ldg(job.votes +
                     leaf_of(job.shapes, fern, [&](int i, int j) { return sums[at + j * kTileStride + i]; }));
    if (votes > 0) atomicMax(best + y / kFernCell * kTileCells + x / kFernCell, fern_key(votes, x, y));
  }
  __syncthreads();
  const int column = left / kFernCell + thread % kTileCells, row = top / kFernCell + thread / kTileCells;
  if (thread < kTileCells * kTileCells && column < fern_cells(view.across) && row < fern_cells(view.down))
    job.cells[job.first_cell[blockIdx.z] + row * fern_cells(view.across) + column] = best[thread];
}

Grid grid_over_views(const ViewsJob& job) {
  Grid grid = grid_over(job.widest, ceil_div(job.tallest, kRowsPerThread), {kFernTile, kBlockRows});
  grid.blocks.z = job.count;
  return grid;
}

}  // namespace

void ViewsKernel::cuda(const Executor& executor, const ViewsJob& job) {
  launch(executor, grid_over_views(job), views_kernel, job);
}

void FernKernel::cuda(const Executor& executor, const FernJob& job) {
  launch(executor, grid_over_views(job.views), fern_kernel, job);
}

}  // namespace keen
