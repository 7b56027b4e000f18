// A cascade finds only upright objects. Others are found in a turned copy of the frame.
#pragma once

#include "common/results.h"

namespace keen {

struct TurnedView {
  /// In which an object that is turned so far clockwise stands upright. It takes in the whole frame.
  /// `upright` has the axes of the picture as it is shown.
  TurnedView(const Rect& frame, const AffineMap& upright, double degrees);

  /// The box keeps its size. It is empty if its centre is outside the frame.
  Rect in_frame(const Rect& box) const;

  Rect frame, bounds;
  AffineMap to_frame;
};

/// Where detections at different turns overlap, keeps the one with the most neighbours.
void merge_turns(std::vector<Detection>& detections);

}  // namespace keen
