#include "kernels/inspect/pixel.h"
#include "kernels/inspect/windows.h"

namespace keen {
namespace {

int interpolated(const Plane& levels, int x, int y, const Neighbour& n) {
  const auto row = [&](int dy) {
    const auto at = [&](int dx) { return level_at(levels, x + n.dx + dx, y + n.dy + dy); };
    return weigh(n.across, at(-1), at(0), at(1), at(2));
  };
  return weigh(n.down, row(-1), row(0), row(1), row(2));
}

void compare_tile(const CompareJob& job, int index) {
  const Rect tile = job.grid.tile(index);
  const TilePlan& plan = job.plans[index];
  TileSums sums;
  for (int y = tile.y; y < tile.bottom(); ++y) {
    for (int x = tile.x; x < tile.right(); ++x) {
      const auto neighbour = [&](int i) { return interpolated(job.levels, x, y, plan.neighbours[i]); };
      const int within = (y - tile.y) * kMaxTileSide + x - tile.x;
      const ComparedPixel pixel = compare_pixel(
          job, plan,
          {x, y, level_at(job.levels, x, y),
           median_of_halves(neighbour(0), neighbour(1), neighbour(2), neighbour(3)),
           local_range(job.levels, x + plan.edge.dx, y + plan.edge.dy),
           job.tile_masks[job.grid.slot(plan.tile_mask) + within] != 0, y % 4 == sampled_row(tile)},
          sums);
      job.excess[job.grid.slot(index) + within] = static_cast<int16_t>(pixel.excess);
      int32_t& quad = job.quads.row<int32_t>(y / 2)[x / 2];
      quad = (x % 2 == 0 && y % 2 == 0 ? 0 : quad) + pixel.quad_part;
      int16_t& peak = job.cell_excess[job.grid.cells().index_at(x, y)];
      peak = static_cast<int16_t>(
          std::max(x % kCellSide == 0 && y % kCellSide == 0 ? 0 : peak, magnitude(pixel.excess)));
    }
  }
  job.sums[index] = finish_sums(job.grid, plan, sums);
}

}  // namespace

void CompareKernel::reference(const CompareJob& job) {
  for (int index = 0; index < job.grid.count(); ++index) compare_tile(job, index);
}

void PoolKernel::reference(const PoolJob& job) {
  for (int index = 0; index < job.cells.count(); ++index) {
    const Rect cell = job.cells.tile(index);
    CellPeaks& peaks = job.peaks[index] = {};
    for (int kind = 0; kind < kPoolings; ++kind) {
      for (int i = 0; i < windows_in_cell(kind); ++i) {
        const int value = magnitude(window_value(job.quads, kind, window_centre(kind, cell, i)));
        peaks.of[kind] = static_cast<int16_t>(std::max<int>(peaks.of[kind], value));
      }
    }
  }
}

}  // namespace keen
