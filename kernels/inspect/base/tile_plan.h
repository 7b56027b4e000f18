// The other repeats of a pattern that each tile of a frame is compared with.
#pragma once

#include "kernels/inspect/base/planes.h"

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
  int16_t pool_gain = kQ15One;        ///< makes up for the errors of the fitted lattice and light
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

/// They lie where the executor works.
struct TilePlans {
  TileGrid grid;
  const TilePlan* tiles = nullptr;  ///< null if nothing is compared

  KEEN_HD const TilePlan& at(int x, int y) const { return tiles[grid.index_at(x, y)]; }
};

}  // namespace keen
