// Finds marks that come back at one place across a web, as a damaged roller leaves them.
#pragma once

#include <deque>

#include "common/results.h"

namespace keen {

class RepeatFinder {
 public:
  /// Takes defects as they end, with footprints in web lines. Gives the period, or 0 if there is none.
  double period_of(const Defect& defect);
  /// When lines are lost, since distances across the gap are not known.
  void clear() { marks_.clear(); }

 private:
  struct Mark {
    Vec2 centre;
    int width, height;
  };

  std::deque<Mark> marks_;
};

}  // namespace keen
