// Measures the camera's motion from picture to picture, at an even grid of places on a small copy. A picture
// is a frame or a field.
#pragma once

#include "kernels/stabilize/background.h"
#include "kernels/track/flow.h"

namespace keen {

class MotionMeter {
 public:
  /// From the picture before. It is not known at a cut, or without features. It waits for the GPU.
  /// `placing` takes the source's pixels to the square ones in which the motion is given, and does not turn.
  /// With `hold`, pictures are matched with an early one for as long as they can be, so errors do not add up.
  Motion measure(const Executor& executor, const LumaSource& source, const AffineMap& placing, bool hold);
  /// Whether the last picture had enough features to follow.
  bool saw_features() const;
  void reset() { key_ = {}; }

 private:
  struct Place {
    Point at;
    int cell;
  };
  /// The picture that the next is matched with.
  struct Key {
    std::vector<Place> places;
    int columns = 0, rows = 0;
    AffineMap placing;
    AffineMap to_latest;
    int most_inliers = 0;
  };

  /// Queues the small copy's pyramid and corners. Returns how many of the source's pixels one of it spans.
  int queue_copy(const Executor& executor, const LumaSource& source);
  void queue_matching(const Executor& executor);
  BackgroundMotion motion_from_key(const AffineMap& placing);
  void take_as_key(const AffineMap& placing);

  LumaReader reader_, small_reader_;
  ImagePyramid large_, small_;
  DeviceArray<CornerKey> corner_cells_;
  CornerJob corners_;
  OpticalFlow flow_;
  DeviceArray<Feature> features_{Placement::pinned_host};
  BackgroundVote vote_;
  Key key_;
  Vec2 pan_;  ///< the mean shift of late
};

}  // namespace keen
