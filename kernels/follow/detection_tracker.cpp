#include "kernels/follow/detection_tracker.h"

#include "common/error.h"
#include "kernels/follow/tuning.h"

namespace keen {

using namespace follow;

namespace {

void check_count(size_t count) {
  if (count > kMaxTargets)
    throw Error(Fault::settings, "over ", kMaxTargets,
                " boxes would be followed at once; make the detector stricter, or lower hold");
}

/// How many times as large as a detection is the box that is followed for it.
double context_of(const SubpixelBox& box) { return std::max(1.0, kMinCarriedSide / box.side()); }

}  // namespace

void DetectionTracker::Target::confirm(const Rect& detection) {
  const SubpixelBox found = SubpixelBox::of(detection);
  if (detections > 0 && !follower) velocity = (velocity + found.centre - box.centre) * 0.5;
  object = {object.id, detection};
  box = found;
  follower.reset();
  detections = std::min(detections + 1, kTrustedDetections);
  lost_frames = hidden_frames = 0;
}

void DetectionTracker::Target::carry(const FollowedFrame& frame) {
  const SubpixelBox before = box;
  if (!follower) {
    const auto learn = [&](const FollowedFrame& from) {
      follower.emplace(from, box.scaled(context_of(box)), kCarriedBenefit);
    };
    // When the region has changed there is no frame before, and the box is taken to have stayed.
    frame.flow ? frame.with_previous(learn) : learn(frame);
  }
  const double side = follower->box().side();
  follower->follow(frame);
  // What lies round a small box says nothing of its size.
  box = {follower->box().centre, box.size * (context_of(box) > 1 ? 1 : follower->box().side() / side)};
  velocity = box.centre - before.centre;
  object.box = box.rounded(), object.confidence = follower->confidence();
  lost_frames = follower->is_lost() ? lost_frames + 1 : 0;
  hidden_frames = follower->in_sight() ? 0 : hidden_frames + 1;
}

bool DetectionTracker::Target::has_ended(int hold) const {
  return object.unconfirmed > hold ||
         (detections < kTrustedDetections ? object.unconfirmed > detections * kFramesEarned
                                          : hidden_frames > kMaxHiddenFrames);
}

void DetectionTracker::move(Vec2 shift) {
  for (Target& target : targets_) {
    target.box.centre = target.box.centre + shift;
    if (target.follower) target.follower->move(shift);
  }
}

void DetectionTracker::assign(std::vector<Rect>& detections, bool carried) {
  std::vector<std::tuple<double, size_t, Target*>> pairs;
  for (Target& target : targets_) {
    if (target.object.unconfirmed == 0) continue;
    const SubpixelBox expected{target.box.centre + (carried ? Vec2{} : target.velocity), target.box.size};
    // A false detection must not pull away a box that is doing well. A small one is seldom exact.
    const double least = carried && (target.hidden_frames > 0 || context_of(target.box) > 1)
                             ? kConfirmingOverlap
                             : kSameOverlap;
    for (size_t i = 0; i < detections.size(); ++i) {
      if (const double overlap = iou(expected, SubpixelBox::of(detections[i])); overlap >= least)
        pairs.emplace_back(overlap, i, &target);
    }
  }
  std::ranges::stable_sort(pairs, std::greater(), [](const auto& pair) { return std::get<0>(pair); });
  for (const auto& [overlap, index, target] : pairs) {
    if (!detections[index].empty() && target->object.unconfirmed > 0)
      target->confirm(std::exchange(detections[index], {}));
  }
  std::erase_if(detections, std::mem_fn(&Rect::empty));
}

std::vector<FollowedObject> DetectionTracker::follow(const FollowedFrame& frame,
                                                     std::span<const Rect> detections, int hold,
                                                     uint64_t& next_id) {
  check_count(detections.size());
  std::vector<Rect> left(detections.begin(), detections.end());
  for (Target& target : targets_) ++target.object.unconfirmed;
  assign(left, false);
  for (Target& target : targets_) {
    if (target.object.unconfirmed > 0) target.carry(frame);
  }
  assign(left, true);
  for (const Rect& detection : left) targets_.emplace_back(Target{{next_id++}}).confirm(detection);
  targets_.remove_if([&](const Target& target) {
    const auto is_the_same = [&](const Rect& box) {
      return iou(target.box, SubpixelBox::of(box)) > kSameOverlap;
    };
    return target.object.unconfirmed > 0 &&
           (target.has_ended(hold) || std::ranges::any_of(detections, is_the_same));
  });
  check_count(targets_.size());
  std::vector<FollowedObject> objects;
  for (const Target& target : targets_) {
    if (target.lost_frames <= kFramesOfGrace) objects.push_back(target.object);
  }
  return objects;
}

}  // namespace keen
