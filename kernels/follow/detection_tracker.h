// Carries a detector's boxes through the frames in which it misses them.
//
// A box that is detected again where it was expected needs no look at the picture, so a crowd costs little. A
// box that is missed gets a follower, which learns it from the frame before.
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
  /// For when frames are to be cut from another place.
  void move(Vec2 shift);

 private:
  struct Target {
    void confirm(const Rect& detection);
    void carry(const FollowedFrame& frame);
    bool has_ended(int hold) const;

    FollowedObject object;
    SubpixelBox box;
    Vec2 velocity;
    std::optional<Follower> follower;  ///< while it is not detected
    int detections = 0, lost_frames = 0, hidden_frames = 0;
  };

  /// Gives each target that has none yet the detection that overlaps it most, and takes that from the list.
  /// Until they have been `carried` to this frame, targets are expected to keep their velocity.
  void assign(std::vector<Rect>& detections, bool carried);

  std::list<Target> targets_;
};

}  // namespace keen
