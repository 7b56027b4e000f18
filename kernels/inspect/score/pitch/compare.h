// Cell-to-repeat comparison: each pixel less the median of four neighbours on the lattice.
#pragma once

#include "kernels/inspect/base/sweep.h"

namespace keen {

inline constexpr int kMaxTileSide = 32;
inline constexpr int kNeighbours = 4;

struct Shift {
  int dx = 0, dy = 0;
};

/// A point at a fixed offset from each pixel of a tile. With pixels a, b, c and d at -1, 0, 1 and 2, the
/// weights, of 2^15, are for a - c, b, c and d. Close to b the first two are enough, and the others are 0.
/// Those in use are odd, as `FloatTaps` needs.
struct Neighbour : Shift {
  int16_t across[4] = {};
  int16_t down[4] = {};  ///< halved, which leaves them room to make up for uneven light
};

KEEN_HD bool is_cubic(const int16_t (&weights)[4]) { return weights[2] != 0 || weights[3] != 0; }

/// What one tile is compared with. Every offset keeps the whole tile inside the plane.
struct TilePlan {
  Neighbour neighbours[kNeighbours];
  Shift edge;  ///< where the local range is read: at a neighbour, so a defect cannot raise its allowance
  int16_t slack = 0, pool_slack = 0;  ///< the share of the local range that misfit can explain; of 2^15
  int16_t gain = 0;                   ///< makes up for the noise of repeated neighbours; of 2^15
  int16_t pool_gain = kWhole;         ///< makes up for the errors of the fitted lattice and light
};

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

KEEN_HD int weigh(const int16_t (&weights)[4], int a, int b, int c, int d) {
  return scale(a - c, weights[0]) + scale(b, weights[1]) + scale(c, weights[2]) + scale(d, weights[3]);
}

/// Half of a neighbour's level.
KEEN_HD int interpolated(const Plane& levels, int x, int y, const Neighbour& n) {
  const auto row = [&](int dy) {
    const auto at = [&](int dx) { return level_at(levels, x + n.dx + dx, y + n.dy + dy); };
    return weigh(n.across, at(-1), at(0), at(1), at(2));
  };
  return weigh(n.down, row(-1), row(0), row(1), row(2));
}

/// Whether `interpolated` can do without a border.
inline bool reads_inside(const Plane& levels, int x, int y, const Neighbour& n) {
  return Rect{1, 1, levels.width - 3, levels.height - 3}.contains(x + n.dx, y + n.dy);
}

/// Of values that come halved: the sum of the middle two.
KEEN_HD int median_of_halves(int a, int b, int c, int d) {
  return std::max(std::min(a, b), std::min(c, d)) + std::min(std::max(a, b), std::max(c, d));
}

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
