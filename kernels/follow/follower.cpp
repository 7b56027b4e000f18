#include "kernels/follow/follower.h"

#include "common/error.h"

namespace keen {

using namespace follow;

namespace {

bool is_in_frame(const SubpixelBox& box, const Rect& frame) {
  return shared_area(box, SubpixelBox::of(frame)) >=
         kMinShareInside * std::min(box.size.x * box.size.y, 1.0 * frame.width * frame.height);
}

SubpixelBox checked(const Rect& box, const Rect& frame) {
  if (std::min(box.width, box.height) < kMinBoxSide)
    throw Error(Fault::settings, "a box of ", box.width, "x", box.height,
                " is too small to follow; it must be ", kMinBoxSide, " px or more each way");
  if (shared_area(SubpixelBox::of(box), SubpixelBox::of(frame)) < kMinShareInside * box.width * box.height)
    throw Error(Fault::settings, "over half of the box lies outside the frame or region, which is ",
                frame.width, "x", frame.height);
  return SubpixelBox::of(box);
}

/// The best of the places, apart from one that is known.
std::vector<SubpixelBox> rivals_among(const std::vector<Candidate>& places, const SubpixelBox& known) {
  std::vector<SubpixelBox> boxes;
  for (const Candidate& place : places) {
    if (place.likeness < kMinLikeness || boxes.size() == kRivals) break;
    if (iou(place.box, known) <= kAgreeingOverlap) boxes.push_back(place.box);
  }
  return boxes;
}

}  // namespace

Follower::Follower(const FollowedFrame& frame, const SubpixelBox& box) : filter_(box) {
  filter_.learn_anew(frame, box);
  scale_.learn(scale_.measure(frame, box));
  filter_.look(frame, box, observation_);
  now_ = trusted_ = {box, std::max(observation_.peak * kFirstUsualShare, kChancePeak)};
}

Follower::Follower(const FollowedFrame& frame, const Rect& box, uint64_t seed)
    : Follower(frame, checked(box, frame.bounds())) {
  ObjectFinder& finder = finder_.emplace(seed);
  finder.learn(frame.executor, frame.pyramid, now_.box, {});
  if (finder.deviation() < kMinDeviation)
    throw Error(Fault::settings,
                "the box is featureless, so there is nothing to follow; let it take in the object's outline");
}

void Follower::follow(const FollowedFrame& frame) {
  std::vector<Candidate> places;
  std::vector<SubpixelBox> rivals;
  if (lost_) {
    // It may be anywhere, so its last place is looked at together with the others.
    places = search(frame, true);
    rivals = rivals_among(places, now_.box);
    rivals.push_back(now_.box);
    filter_.look_as_trusted(frame, rivals, rivals_);
    rivals.pop_back();
    std::swap(observation_, rivals_[rivals.size()]);
    if (quality() >= kLostPeak) look_closer(frame);
  } else {
    filter_.look(frame, median_flow(frame, now_.box).value_or(now_.box), observation_);
    look_closer(frame);
    const bool in_doubt = probation_ > 0 || quality() < kDoubtfulPeak;
    places = search(frame, in_doubt);
    if (in_doubt) rivals = rivals_among(places, observation_.box);
    filter_.look_as_trusted(frame, rivals, rivals_);
  }
  judge(frame, try_rivals(rivals));
  if (lost_) return revert();
  now_.box = observation_.box;
  if (weak_frames_ == 0) learn(frame, places);
}

std::vector<Candidate> Follower::search(const FollowedFrame& frame, bool every_scale) {
  if (!finder_) return {};
  return finder_->search(frame.executor, frame.pyramid, trusted_.box, every_scale);
}

void Follower::look_closer(const FollowedFrame& frame) {
  if (observation_.shift.length() <= kFarShift) return;
  Observation& closer = rivals_.back();
  filter_.look(frame, observation_.box, closer);
  if (closer.peak > observation_.peak) std::swap(observation_, closer);
}

bool Follower::try_rivals(std::span<const SubpixelBox> boxes) {
  double to_beat =
      std::max({observation_.trusted_peak * kRivalLead, trusted_.usual_peak * kDoubtfulPeak, kChancePeak});
  bool jumped = false;
  for (size_t i = 0; i < boxes.size(); ++i) {
    const double lead = 1 + kRivalLeadBySize * std::abs(std::log(boxes[i].side() / trusted_.box.side()));
    if (iou(boxes[i], observation_.box) > kAgreeingOverlap || rivals_[i].peak <= to_beat * lead) continue;
    to_beat = rivals_[i].peak;
    std::swap(observation_, rivals_[i]);
    jumped = true;
  }
  if (jumped) revert();
  return jumped;
}

void Follower::judge(const FollowedFrame& frame, bool jumped) {
  weak_frames_ = quality() < kWeakPeak ? std::min(weak_frames_, kMaxWeakFrames) + 1 : 0;
  const bool held = lost_ ? quality() >= kTrustedPeak && observation_.peak > kChancePeak
                          : quality() >= kLostPeak && weak_frames_ <= kMaxWeakFrames;
  lost_ = !(held || jumped) || !is_in_frame(observation_.box, frame.bounds());
  if (jumped || lost_ || quality() < kTrustedPeak) {
    probation_ = kProbationFrames;
  } else if (probation_ > 0 &&
             observation_.trusted_peak > std::max(kRegainedPeak * trusted_.usual_peak, kChancePeak)) {
    --probation_;
  }
  confidence_ = std::clamp(observation_.peak / trusted_.usual_peak, 0.0, 1.0);
  in_sight_ = !lost_ && confidence_ >= (in_sight_ ? kHiddenConfidence : kShownConfidence);
}

void Follower::learn(const FollowedFrame& frame, const std::vector<Candidate>& places) {
  const bool is_sure = probation_ == 0 && quality() >= kDoubtfulPeak;
  // The first estimate counts as three frames.
  now_.usual_peak +=
      (observation_.peak - now_.usual_peak) * std::max(kUsualLearningRate, 1 / (++learnt_ + 3));
  const double factor = scale_.measure(frame, now_.box), side = now_.box.side();
  const double largest = std::max<double>(kMinBoxSide, SubpixelBox::of(frame.bounds()).side());
  now_.box = now_.box.scaled(std::clamp<double>(side * factor, kMinBoxSide, largest) / side);
  scale_.learn(factor);
  filter_.learn(frame, observation_, probation_ == 0);
  if (probation_ == 0) trusted_ = now_;
  if (finder_ && is_sure) finder_->learn(frame.executor, frame.pyramid, now_.box, places);
}

void Follower::revert() {
  filter_.revert();
  now_.usual_peak = trusted_.usual_peak;
}

}  // namespace keen
