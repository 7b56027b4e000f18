#include "kernels/inspect/score/pitch/compare.h"

namespace keen {
namespace {

/// The range of a pixel and the four that touch it.
int local_range(const Plane& levels, int x, int y) {
  const auto at = [&](int dx, int dy) { return level_at(levels, x + dx, y + dy); };
  const auto [low, high] = std::minmax({at(0, 0), at(-1, 0), at(1, 0), at(0, -1), at(0, 1)});
  return high - low;
}

}  // namespace

void CompareKernel::reference(const CompareJob& job) {
  for (int y = 0; y < job.grid.height; ++y) {
    for (int x = 0; x < job.grid.width; ++x) {
      const TilePlan& plan = job.plans[job.grid.index_at(x, y)];
      const auto neighbour = [&](int i) { return interpolated(job.levels, x, y, plan.neighbours[i]); };
      const int expected = median_of_halves(neighbour(0), neighbour(1), neighbour(2), neighbour(3));
      const auto [residual, difference] =
          compared(plan, job.noise_range, level_at(job.levels, x, y) - expected,
                   local_range(job.levels, x + plan.edge.dx, y + plan.edge.dy));
      put(job.residual, x, y, residual), put(job.difference, x, y, difference);
    }
  }
}

}  // namespace keen
