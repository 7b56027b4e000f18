#include "kernels/inspect/locate/lattice/lock.h"

#include <cassert>

namespace keen {

bool LatticeLock::review(const LocatorFrame& frame, const Evidence& evidence) {
  assert(fit_);
  const Condition& now = evidence.condition;
  if (memory_ && (++memory_->recalled > kTroubleBelieved || !are_alike(now, memory_->condition)))
    memory_.reset();
  Attempt& attempt = reviewed_.emplace(Attempt{});
  LockFacts& facts = attempt.facts;
  if (memory_) facts.recalled = memory_->state;
  if (!memory_ || memory_->state == LockState::locked) {
    if (now.noise <= kRefitResidual * reference_.noise) excused_noise_ = 0;
    facts.edges_in_doubt = edges_.in_doubt(frame, fit_->material, evidence);
  }
  facts.adapts = frame.adapts;
  facts.is_rough = pattern_.is_rough();
  facts.reason = evidence.reason;
  facts.noise_misfits = evidence.noise_misfits;
  facts.residual_rose = now.noise > kRefitResidual * std::max(reference_.noise, excused_noise_);
  // A slip matters only once the score shows it.
  facts.slipped = has_slipped(now, reference_) && evidence.score > kWeakShare * kScoreAtLimit;
  facts.has_defects = !evidence.findings.empty();
  facts.like_belt = belt_ && are_alike(now, *belt_);
  attempt.state = next_state(LockState::tracking, facts);
  attempt.looked = !is_final(attempt.state);
  return attempt.troubled = attempt.state == LockState::verifying && is_trouble(evidence.reason);
}

Located LatticeLock::locate(const LocatorFrame& frame, const Evidence* evidence) {
  attempt_ = std::exchange(reviewed_, std::nullopt).value_or(Attempt{});
  LockState& state = attempt_.state;
  if (!evidence) {
    state = attempt_.troubled ? LockState::searching : LockState::refitting;
    attempt_.facts.adapts = frame.adapts;
    attempt_.looked = true;
  }
  const Luma luma = attempt_.looked ? frame.luma() : Luma{};
  bool searched = false;
  for (; !is_final(state); state = next_state(state, attempt_.facts)) {
    searched = state == LockState::searching;
    gather_facts(frame, luma, evidence);
  }
  if (state == LockState::locked) return {};
  if (state == LockState::fitted) return accept(frame, luma, evidence);

  const bool is_absent = state == LockState::absent;
  const Lattice other = is_absent         ? Lattice{}
                        : attempt_.looked ? attempt_.fit->pattern.lattice
                                          : memory_->other;
  if (evidence && attempt_.looked) memory_ = {evidence->condition, state, other};
  if (evidence && searched && is_absent) belt_ = evidence->condition;
  return {
      .presence = is_absent ? Presence::absent : Presence::other, .other = other, .cause = attempt_.cause};
}

void LatticeLock::gather_facts(const LocatorFrame& frame, const Luma& luma, const Evidence* evidence) {
  LockFacts& facts = attempt_.facts;
  if (attempt_.state == LockState::verifying) {
    facts.match = verify_lattice(luma, *fit_);
    const double camera_noise = pattern_.is_rough() ? 0 : reference_.noise;
    facts.featureless = attempt_.troubled && is_featureless(luma, pattern_, camera_noise);
    if (facts.match == LatticeMatch::in_place && !attempt_.troubled)
      excused_noise_ = evidence->condition.noise;
  } else if (attempt_.state == LockState::glimpsing) {
    facts.pattern = glimpses(frame) ? Presence::other : Presence::absent;
  } else if (attempt_.state == LockState::tracing_edges) {
    if (material_in(luma, fit_->pattern.lattice) != fit_->material) {
      attempt_.cause = "the material's edges have moved";
      consider(fit_lattice(luma, fit_->pattern.lattice, pattern_));
    }
    if (facts.pattern != Presence::found) consider(fit_);
  } else {
    attempt_.cause = !fit_       ? "no pattern is known yet"
                     : !evidence ? "the frame's size, depth or mask changed"
                                 : "the light, noise or fit changed";
    attempt_.sets_reference = true;
    consider(attempt_.state == LockState::refitting ? fit_lattice(luma, fit_->pattern.lattice, pattern_)
                                                    : find_lattice_fit(luma, given_, pattern_));
  }
}

void LatticeLock::consider(LatticeFitPtr fit) {
  const bool is_known =
      fit && (fit == fit_ || pattern_.lattice.empty() || repeats_on(pattern_, fit->pattern.lattice));
  attempt_.facts.pattern = is_known ? Presence::found : fit ? Presence::other : Presence::absent;
  attempt_.fit = std::move(fit);
}

Located LatticeLock::accept(const LocatorFrame& frame, const Luma& luma, const Evidence* evidence) {
  Located located{.is_fresh = true, .cause = attempt_.cause};
  LatticeFitPtr fit = attempt_.fit;
  if (attempt_.facts.pattern == Presence::other) {
    // A fault that repeats makes a coarser lattice, on which the old one still lies.
    located.change = lies_on(fit->pattern.lattice, pattern_.lattice) ? Located::Change::coarser_pattern
                                                                     : Located::Change::other_pattern;
  } else if (evidence && holds_a_notch(luma.levels, *evidence, fit_->material, fit->material, frame.rows)) {
    fit = fit_;
  }
  if (!evidence || located.change != Located::Change::none) {
    belt_.reset();
    memory_.reset();
  }
  // Held against the first pattern, small steps cannot add up to another one.
  if (frame.adapts || pattern_.lattice.empty()) pattern_ = fit->pattern;
  attempt_.moved = std::exchange(fit_, fit) != fit;
  return located;
}

void LatticeLock::confirm(const LocatorFrame& frame, const Evidence& evidence, bool relearned) {
  if (attempt_.sets_reference || attempt_.moved) {
    reference_ = evidence.condition;
    excused_noise_ = 0;
  }
  if (attempt_.state == LockState::fitted) edges_.looked(frame, fit_->material, attempt_.moved);
  if (attempt_.looked && evidence.reason != Reason::none && !relearned)
    memory_ = {evidence.condition, LockState::locked};
}

}  // namespace keen
