// Cell-to-repeat comparison: each pixel less the median of four neighbours on the lattice.
#pragma once

#include "kernels/inspect/base/tile_plan.h"
#include "kernels/support/sweep.h"

namespace keen {

struct CompareJob {
  Plane levels;
  TileGrid grid;
  const TilePlan* plans = nullptr;
  int noise_range = 0;  ///< a local range that noise alone gives
  Plane residual;       ///< for single pixels: less all that misfit explains
  Plane difference;     ///< for pooling: less only what is unusual for the frame
};

struct CompareKernel {
  static void reference(const CompareJob& job);
  static void simd(Sweep& sweep, const CompareJob& job);
  static void cuda(const Executor& executor, const CompareJob& job);
};

/// A pixel's two outputs.
struct Compared {
  int residual, difference;
};

/// `range` is the local range, at the plan's edge.
KEEN_HD Compared compared(const TilePlan& plan, int noise_range, int difference, int range) {
  const int size = magnitude(difference);
  const int excess = scale(std::max(0, size - scale(range, plan.slack)), plan.gain);
  const int pooled =
      scale(std::max(0, size - scale(std::max(0, range - noise_range), plan.pool_slack)), plan.pool_gain);
  return {difference < 0 ? -excess : excess, difference < 0 ? -pooled : pooled};
}

}  // namespace keen
