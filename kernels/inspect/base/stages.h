#pragma once

#include "kernels/luma/levels.h"
#include "kernels/support/stage.h"

namespace keen {

/// Unlike `Executor::zero`, it can be part of a graph.
struct ClearJob {
  Plane target;

  KEEN_HD void at(int x, int y) const { put(target, x, y, 0); }
};

/// Evens out the gains of a sensor's columns, in place.
struct ColumnGainJob {
  Plane target;
  const int16_t* corrections = nullptr;  ///< each column's gain less one

  KEEN_HD void at(int x, int y) const {
    const int level = target.row<int16_t>(y)[x];
    put(target, x, y, std::min(level + scale(level, corrections[x]), int{kWhite}));
  }
};

}  // namespace keen
