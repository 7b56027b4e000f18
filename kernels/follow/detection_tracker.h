// Carries a detector's boxes through the frames in which it misses them.
#pragma once

#include <list>

#include "kernels/follow/follower.h"

namespace keen {

struct FollowedObject {
  uint64_t id = 0;
  Rect box;
  double confidence = 1;
  int unconfirmed = 0;  ///< frames since it was given or detected
};

class DetectionTracker {
 public:
  /// Every detection comes back as it is, and so do the boxes that are carried. `hold` is the most frames for
  /// which one is. New ids are taken from `next_id`.
  std::vector<FollowedObject> follow(const FollowedFrame& frame, std::span<const Rect> detections, int hold,
                                     uint64_t& next_id);
  void move(Vec2 shift) {
    for (Target& target : targets_) target.follower.move(shift);
  }

 private:
  struct Target {
    FollowedObject object;
    Follower follower;
    int earned = 0, lost_frames = 0;
  };

  std::list<Target> targets_;
};

}  // namespace keen
