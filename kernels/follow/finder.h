// Searches the whole frame for an object, as the detector of Tracking-Learning-Detection does: a test of
// variance, then the ferns, and then the nearest examples of the object and of its background.
#pragma once

#include "kernels/follow/examples.h"
#include "kernels/follow/ferns.h"

namespace keen {

struct Candidate {
  SubpixelBox box;
  double likeness = 0;  ///< over 0.5 if it is nearer to the object than to the background
};

class ObjectFinder {
 public:
  explicit ObjectFinder(uint64_t seed);

  /// Round the size of `usual`: at every scale, or else at the next in turn. The places come best first, and
  /// do not overlap much.
  std::vector<Candidate> search(const Executor& executor, const ImagePyramid& frame, const SubpixelBox& usual,
                                bool every_scale);
  /// Learns that the object is in the box, and so is none of the others that lie away from it.
  void learn(const Executor& executor, const ImagePyramid& frame, const SubpixelBox& box,
             std::span<const Candidate> others);
  /// The standard deviation of the object's grey levels.
  double deviation() const { return std::sqrt(spread_) / kFernPixels; }

 private:
  struct Tally {
    uint8_t object = 0, background = 0;
  };

  void queue_ferns(const Executor& executor, const ImagePyramid& frame, const SubpixelBox& usual,
                   bool every_scale);
  std::vector<Candidate> best_windows();
  const uint16_t* read_windows(const Executor& executor, const ImagePyramid& frame,
                               std::span<const Candidate> places);
  void rate(const Executor& executor, std::span<Candidate> places) const;
  void count(const FernReading& window, bool is_object);

  Random random_;
  FernJob job_;
  std::vector<Tally> tallies_;
  std::vector<uint8_t> votes_;
  Examples object_, background_;  ///< windows, less their means
  double spread_ = 0;
  int next_scale_ = 0;
  /// Of each scale that is being searched: the area that its view covers, and that view's size.
  std::vector<std::pair<SubpixelBox, Rect>> scales_;
  ViewList scale_views_{Placement::device}, window_views_;
  DeviceArray<> device_votes_;
  DeviceArray<uint32_t> cells_;
  Floats windows_;
};

}  // namespace keen
