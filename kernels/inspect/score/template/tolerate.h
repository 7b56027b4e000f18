// Subtracts the template from a frame, and allows for edges that lie a little off.
#pragma once

#include "kernels/inspect/locate/part/fit.h"
#include "kernels/support/stage.h"

namespace keen {

/// A pixel's level, and the least and the most near it.
struct LevelsNear {
  int own, low, high;

  KEEN_HD void add(int level) { low = std::min(low, level), high = std::max(high, level); }
};

KEEN_HD int tolerated(const LevelsNear& frame, const LevelsNear& part, int share) {
  const int brighter = std::max(0, std::max(frame.own - part.high, frame.low - part.own));
  const int darker = std::max(0, std::max(part.low - frame.own, part.own - frame.high));
  return frame.own - part.own - scale(frame.own - part.own - (brighter - darker), share);
}

/// A pixel less the template's. It counts as far as either has no like level near it in the other picture.
/// Its weight is the least of those that it looks at, so that nothing beyond the template or the frame has a
/// say.
struct TolerateJob {
  Plane target, levels, expected, weights;
  const Tolerance* tolerance = nullptr;  ///< where the executor works

  void describe(RowStage& stage) const {
    stage.reads = {{{expected.data, kMaxEdgeTolerance}, {weights.data, kMaxEdgeTolerance}}};
  }
  KEEN_HD void at(int x, int y) const {
    const auto [radius_squared, maximum, share] = *tolerance;
    const int weight = std::min({level_at(weights, x, y), level_at(weights, x - maximum, y),
                                 level_at(weights, x + maximum, y), level_at(weights, x, y - maximum),
                                 level_at(weights, x, y + maximum)});
    if (weight == 0) return put(target, x, y, 0);
    const int own = level_at(levels, x, y), other = level_at(expected, x, y);
    LevelsNear frame{own, own, own}, part{other, other, other};
    for (int dy = -maximum; dy <= maximum; ++dy) {
      for (int dx = -maximum; dx <= maximum; ++dx) {
        if (dx * dx + dy * dy <= radius_squared)
          frame.add(level_at(levels, x + dx, y + dy)), part.add(level_at(expected, x + dx, y + dy));
      }
    }
    put(target, x, y, scale(tolerated(frame, part, share), weight));
  }
};

}  // namespace keen
