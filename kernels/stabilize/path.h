// The camera's path, and how far each frame lies from a smooth one.
#pragma once

#include <deque>

#include "common/results.h"

namespace keen {

class CameraPath {
 public:
  /// The motion from the frame before to the next one. If that is not known, a new shot begins.
  void add(const Motion& motion) { steps_.push_back(motion); }
  /// For each frame in order, once `smoothing` more have been added or the stream has ended. The map goes
  /// from the steady picture to the frame; both have their centres at the origin.
  AffineMap next_correction(int smoothing, const Rect& frame);

 private:
  std::deque<Motion> steps_;  ///< that lead to each frame
  int next_ = 0;
};

}  // namespace keen
