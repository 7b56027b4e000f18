#include "kernels/follow/escort.h"

#include "common/error.h"
#include "kernels/follow/tuning.h"

namespace keen {

using namespace follow;

std::vector<FollowedObject> Escort::follow(const FollowedFrame& frame, std::span<const Rect> detections,
                                           int hold, uint64_t& next_id) {
  const auto check_count = [](size_t count) {
    if (count > kMostEscorted)
      throw Error(Fault::settings, "over ", kMostEscorted,
                  " boxes would be followed at once; make the detector stricter, or lower hold");
  };
  check_count(detections.size());
  std::vector<std::tuple<double, size_t, Charge*>> pairs;
  for (Charge& charge : charges_) {
    Follower& follower = charge.follower;
    follower.follow(frame);
    charge.object = {charge.object.id, follower.box().rounded(), follower.confidence(),
                     charge.object.unconfirmed + 1};
    charge.lost_frames = follower.is_lost() ? charge.lost_frames + 1 : 0;
    for (size_t i = 0; i < detections.size(); ++i) {
      // A false detection must not pull away a box that is doing well.
      if (const double overlap = overlap_of(follower.box(), FineBox::of(detections[i]));
          overlap >= (follower.in_sight() ? kSameOverlap : kConfirmingOverlap))
        pairs.emplace_back(overlap, i, &charge);
    }
  }
  const auto confirm = [&](Charge& charge, const Rect& box) {
    charge.object = {charge.object.id, box};
    charge.earned = std::min(charge.earned + kFramesEarned, hold);
    charge.lost_frames = 0;
  };
  std::ranges::stable_sort(pairs, std::greater(), [](const auto& pair) { return std::get<0>(pair); });
  std::vector<bool> taken(detections.size());
  for (const auto& [overlap, index, charge] : pairs) {
    if (taken[index] || charge->object.unconfirmed == 0) continue;
    taken[index] = true;
    confirm(*charge, detections[index]);
    if (overlap < kAgreeingOverlap || !charge->follower.in_sight())
      charge->follower = Follower(frame, FineBox::of(detections[index]));
  }
  for (size_t i = 0; i < detections.size(); ++i) {
    if (!taken[i])
      confirm(charges_.emplace_back(Charge{{next_id++}, Follower(frame, FineBox::of(detections[i]))}),
              detections[i]);
  }
  charges_.remove_if([&](const Charge& charge) {
    const auto is_the_same = [&](const Rect& box) {
      return overlap_of(charge.follower.box(), FineBox::of(box)) > kSameOverlap;
    };
    return charge.object.unconfirmed > std::min(charge.earned, hold) ||
           (charge.object.unconfirmed > 0 && std::ranges::any_of(detections, is_the_same));
  });
  check_count(charges_.size());
  std::vector<FollowedObject> objects;
  for (const Charge& charge : charges_) {
    if (charge.lost_frames <= kFramesOfGrace) objects.push_back(charge.object);
  }
  return objects;
}

}  // namespace keen
