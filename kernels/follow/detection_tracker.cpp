#include "kernels/follow/detection_tracker.h"

#include "common/error.h"
#include "kernels/follow/tuning.h"

namespace keen {

using namespace follow;

std::vector<FollowedObject> DetectionTracker::follow(const FollowedFrame& frame,
                                                     std::span<const Rect> detections, int hold,
                                                     uint64_t& next_id) {
  const auto check_count = [](size_t count) {
    if (count > kMaxTargets)
      throw Error(Fault::settings, "over ", kMaxTargets,
                  " boxes would be followed at once; make the detector stricter, or lower hold");
  };
  check_count(detections.size());
  std::vector<std::tuple<double, size_t, Target*>> pairs;
  for (Target& target : targets_) {
    Follower& follower = target.follower;
    follower.follow(frame);
    target.object = {target.object.id, follower.box().rounded(), follower.confidence(),
                     target.object.unconfirmed + 1};
    target.lost_frames = follower.is_lost() ? target.lost_frames + 1 : 0;
    for (size_t i = 0; i < detections.size(); ++i) {
      // A false detection must not pull away a box that is doing well.
      if (const double overlap = iou(follower.box(), SubpixelBox::of(detections[i]));
          overlap >= (follower.in_sight() ? kSameOverlap : kConfirmingOverlap))
        pairs.emplace_back(overlap, i, &target);
    }
  }
  const auto confirm = [&](Target& target, const Rect& box) {
    target.object = {target.object.id, box};
    target.earned = std::min(target.earned + kFramesEarned, hold);
    target.lost_frames = 0;
  };
  std::ranges::stable_sort(pairs, std::greater(), [](const auto& pair) { return std::get<0>(pair); });
  std::vector<bool> taken(detections.size());
  for (const auto& [overlap, index, target] : pairs) {
    if (taken[index] || target->object.unconfirmed == 0) continue;
    taken[index] = true;
    confirm(*target, detections[index]);
    if (overlap < kAgreeingOverlap || !target->follower.in_sight())
      target->follower = Follower(frame, SubpixelBox::of(detections[index]));
  }
  for (size_t i = 0; i < detections.size(); ++i) {
    if (!taken[i])
      confirm(targets_.emplace_back(Target{{next_id++}, Follower(frame, SubpixelBox::of(detections[i]))}),
              detections[i]);
  }
  targets_.remove_if([&](const Target& target) {
    const auto is_the_same = [&](const Rect& box) {
      return iou(target.follower.box(), SubpixelBox::of(box)) > kSameOverlap;
    };
    return target.object.unconfirmed > std::min(target.earned, hold) ||
           (target.object.unconfirmed > 0 && std::ranges::any_of(detections, is_the_same));
  });
  check_count(targets_.size());
  std::vector<FollowedObject> objects;
  for (const Target& target : targets_) {
    if (target.lost_frames <= kFramesOfGrace) objects.push_back(target.object);
  }
  return objects;
}

}  // namespace keen
