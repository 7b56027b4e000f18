// Measures the camera's motion from frame to frame, with a few tracks spread over a small copy of the
// picture.
#pragma once

#include "kernels/track/tracker.h"

namespace keen {

class MotionMeter {
 public:
  /// From the frame before, about the centre. It is not known at a cut, or without features. It waits for the
  /// GPU.
  Motion measure(const Executor& executor, const LumaSource& source);
  /// Whether the last frame had enough features to follow.
  bool saw_features() const;
  void reset() { tracker_.reset(); }

 private:
  LumaReader reader_;
  ImagePyramid pyramid_;
  Tracker tracker_;
  Tracker::Context context_;
  int tracks_ = 0;
};

}  // namespace keen
