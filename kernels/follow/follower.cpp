#include "kernels/follow/follower.h"

#include <utility>

#include "common/error.h"
#include "kernels/follow/median_flow.h"

namespace keen {

using namespace follow;

namespace {

bool is_in_frame(const SubpixelBox& box, const Rect& frame, double share = kMinShareInside) {
  return shared_area(box, SubpixelBox::of(frame)) >=
         share * std::min(box.size.x * box.size.y, 1.0 * frame.width * frame.height);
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

Follower::Follower(const FollowedFrame& frame, const SubpixelBox& box, double benefit)
    : benefit_(benefit), filter_(box) {
  filter_.learn_anew(frame, box);
  scale_.learn(scale_.measure(frame, box));
  filter_.look(frame, box, observation_);
  now_ = trusted_ = {box, std::max(observation_.peak * kFirstUsualShare, kChancePeak)};
  recogniser_.add(appearances_of(frame, {&box, 1})[0]);
}

Follower::Follower(const FollowedFrame& frame, const Rect& box, uint64_t seed)
    : Follower(frame, checked(box, frame.bounds()), 0) {
  ObjectFinder& finder = finder_.emplace(seed);
  finder.learn(frame.executor, frame.pyramid, now_.box, {});
  if (finder.deviation() < kMinDeviation)
    throw Error(Fault::settings,
                "the box is featureless, so there is nothing to follow; let it take in the object's outline");
}

void Follower::cut() {
  unseen_ = INFINITY;
  lose();
}

void Follower::move(Vec2 shift) {
  for (Estimate* estimate : {&now_, &trusted_}) estimate->box.centre = estimate->box.centre + shift;
}

double Follower::confidence() const {
  return looks_ == 0 ? 1 : 0.5 + (kMostConfidence - 0.5) * std::tanh((odds_ - benefit_) / 2);
}

void Follower::follow(const FollowedFrame& frame) {
  if (glance(frame)) return;
  ++looks_;
  is_lost() ? look_round(frame, now_.box) : look_ahead(frame);
  Sighting sighting = std::move(examine(frame, {&observation_, 1})[0]);
  if (is_continuing() && std::isfinite(sighting.odds))
    sighting.odds = odds_of_continuing(sighting.evidence, in_sight());

  const bool in_doubt =
      !in_sight() || probation_ > 0 || quality() < kDoubtfulPeak || sighting.odds < kSureOdds;
  const bool searches = finder_ && (in_doubt || learnt_ < kFirstLooks || looks_ % kSearchEvery == 0);
  std::vector<Candidate> places;
  if (searches) places = finder_->search(frame.executor, frame.pyramid, trusted_.box, in_doubt);
  if (in_doubt && try_rivals(frame, places, sighting)) lose();

  update_state(sighting.odds);
  if (is_lost()) return lose();
  now_.box = observation_.box;
  if (!is_continuing()) return;
  update_trust(sighting);
  if (odds_ < kLearningOdds || quality() < kWeakPeak) return;
  learn(frame, sighting);
  if (in_doubt) return;
  if (searches) finder_->learn(frame.executor, frame.pyramid, now_.box, places);
  if (steady_ && growth_ < kSteadyGrowth && probation_ == 0 && quality() > kGlanceQuality &&
      learnt_ > kFirstLooks)
    glances_left_ = kMaxGlances;
}

bool Follower::glance(const FollowedFrame& frame) {
  const int left = std::exchange(glances_left_, 0);
  if (left == 0 || !frame.flow) return false;
  const std::optional seen =
      filter_.glance(frame, {now_.box.centre + velocity_, now_.box.size}, observation_.norms);
  if (!seen || seen->peak < kGlancePeak * observation_.peak || !is_in_frame(seen->box, frame.bounds()))
    return false;
  velocity_ = seen->box.centre - now_.box.centre;
  trusted_.box = now_.box = seen->box;
  glances_left_ = left - 1;
  return true;
}

void Follower::look_ahead(const FollowedFrame& frame) {
  const SubpixelBox expected{now_.box.centre + velocity_, now_.box.size};
  const double last_peak = observation_.peak;
  if (steady_) filter_.look(frame, expected, observation_);
  if (!steady_ || observation_.peak < kSteadyPeak * last_peak ||
      observation_.shift.length() > 2 * kSteadyShift)
    look_round(frame, median_flow(frame, now_.box).value_or(now_.box));
  steady_ = quality() >= kDoubtfulPeak && (observation_.box.centre - expected.centre).length() <
                                              kSteadyShift * now_.box.side() / kObjectCells;
  velocity_ = observation_.box.centre - now_.box.centre;
}

void Follower::look_round(const FollowedFrame& frame, const SubpixelBox& expected) {
  filter_.look(frame, expected, observation_);
  if (observation_.shift.length() <= kFarShift) return;
  Observation& closer = rivals_[0];
  filter_.look(frame, observation_.box, closer);
  if (closer.peak > observation_.peak) std::swap(observation_, closer);
}

std::vector<Follower::Sighting> Follower::examine(const FollowedFrame& frame,
                                                  std::span<const Observation> observations) const {
  std::vector<SubpixelBox> boxes;
  for (const Observation& observation : observations) boxes.push_back(observation.box);
  std::vector<Sighting> sightings;
  for (Appearance& appearance : appearances_of(frame, boxes)) {
    const Observation& seen = observations[sightings.size()];
    const FollowEvidence evidence{
        seen.peak / now_.usual_peak, seen.trusted_peak, seen.trusted_peak / trusted_.usual_peak,
        recogniser_.compare(frame.executor, appearance), is_after_cut() ? 0 : others_colour_};
    sightings.push_back(
        {std::move(appearance), evidence,
         is_in_frame(seen.box, frame.bounds()) ? odds_afresh(seen.box, evidence) : -INFINITY});
  }
  return sightings;
}

double Follower::odds_afresh(const SubpixelBox& box, const FollowEvidence& evidence) const {
  const double side = trusted_.box.side(), distance = (box.centre - trusted_.box.centre).length() / side;
  const double remoteness = is_after_cut() ? 1 : std::min(1.0, distance / (1 + kWanderRate * unseen_));
  return odds_of_recognising(evidence, remoteness, box.side() / side);
}

bool Follower::try_rivals(const FollowedFrame& frame, const std::vector<Candidate>& places,
                          Sighting& sighting) {
  const std::vector<SubpixelBox> boxes = rivals_among(places, observation_.box);
  if (boxes.empty()) return false;
  filter_.look_as_trusted(frame, boxes, rivals_);
  std::vector<Sighting> rivals = examine(frame, std::span(rivals_).first(boxes.size()));
  for (const Sighting& rival : rivals) {
    if (rival.odds < 0)
      others_colour_ +=
          (rival.evidence.unlikeness.surprise[kColourCue] - others_colour_) * kUsualLearningRate;
  }
  const auto best = std::ranges::max_element(rivals, {}, &Sighting::odds);
  double to_beat = sighting.odds;
  if (is_continuing() && std::isfinite(to_beat))
    to_beat =
        odds_of_recognising(sighting.evidence, 0, 1) + kRivalLead + kRivalLeadByOdds * std::max(0.0, to_beat);
  if (best->odds <= std::max(0.0, to_beat)) return false;
  std::swap(observation_, rivals_[best - rivals.begin()]);
  sighting = std::move(*best);
  return true;
}

void Follower::update_state(double odds) {
  odds_ = odds += benefit_;
  if (!is_continuing()) {
    credit_ += odds;
    state_ = odds <= 0 ? State::lost : credit_ < kConfirmingOdds ? State::found : State::in_sight;
    if (state_ != State::in_sight) odds_ -= kUnconfirmedCost;
  } else if (odds > 0) {
    state_ = State::in_sight;
  } else {
    state_ = odds < kLostOdds || unseen_ >= kMaxUnseenFrames ? State::lost : State::hidden;
  }
  unseen_ = state_ == State::in_sight ? 0 : unseen_ + 1;
}

void Follower::update_trust(const Sighting& sighting) {
  const FollowEvidence& evidence = sighting.evidence;
  untrusted_ = probation_ > 0 && in_sight() ? untrusted_ + 1 : 0;
  if (untrusted_ >= kLongestProbation && quality() >= kSteadyPeak) {
    // Its looks have changed for good.
    probation_ = 0;
    recogniser_.add(sighting.appearance);
  } else if (quality() < kTrustedPeak || odds_ < kTrustedOdds) {
    probation_ = kProbationFrames;
  } else if (probation_ > 0 && evidence.trusted_quality > kRegainedPeak &&
             odds_of_recognising(evidence, 0, 1) > kRegainedOdds) {
    --probation_;
  }
}

void Follower::learn(const FollowedFrame& frame, const Sighting& sighting) {
  const bool is_trusted = probation_ == 0;
  if (odds_ >= kSureOdds && is_in_frame(now_.box, frame.bounds(), kResizedShareInside)) resize(frame);
  filter_.learn(frame, observation_, is_trusted);
  // The first estimate counts as three frames.
  now_.usual_peak +=
      (observation_.peak - now_.usual_peak) * std::max(kUsualLearningRate, 1 / (++learnt_ + 3));
  if (!is_trusted) return;
  trusted_ = now_;
  recogniser_.learn(sighting.appearance, sighting.evidence.unlikeness);
}

void Follower::resize(const FollowedFrame& frame) {
  const double factor = scale_.measure(frame, now_.box), side = now_.box.side();
  const double largest = std::max<double>(kMinBoxSide, SubpixelBox::of(frame.bounds()).side());
  now_.box =
      now_.box.scaled(std::clamp<double>(side * std::pow(factor, kScaleGain), kMinBoxSide, largest) / side);
  if (probation_ == 0) scale_.learn(factor);
  growth_ = std::abs(std::log(factor));
}

void Follower::lose() {
  state_ = State::lost;
  credit_ = 0;
  filter_.revert();
  recogniser_.forget_latest();
  now_.usual_peak = trusted_.usual_peak;
  probation_ = kProbationFrames;
  untrusted_ = 0;
  steady_ = false;
  glances_left_ = 0;
}

}  // namespace keen
