// What the lattice lock does about a frame. Each state that is not final finds out some facts, and the next
// follows from those. The states come in the order of their cost, and none is entered twice.
#pragma once

#include "kernels/inspect/locate/lattice/verify.h"

namespace keen {

enum class LockState {
  tracking,       ///< the frame has been scored on the last fit
  verifying,      ///< a dozen patches are matched on that fit
  glimpsing,      ///< a small sample is searched for any lattice
  tracing_edges,  ///< the material's edges are looked for
  refitting,      ///< the last lattice is refined on this frame
  searching,      ///< the lattice is found from scratch
  // These are final.
  locked,   ///< the last fit stands
  fitted,   ///< the frame has given a fit
  absent,   ///< it has no pattern
  changed,  ///< it has another pattern, which is not to be learnt
};

constexpr bool is_final(LockState state) { return state >= LockState::locked; }

struct LockFacts {
  bool adapts = false, is_rough = false;
  // From tracking.
  std::optional<LockState> recalled;  ///< how the frames just before ended, if they were in the same trouble
  Reason reason = Reason::none;
  bool noise_misfits = false, residual_rose = false, slipped = false, has_defects = false,
       edges_in_doubt = false;
  // From verifying.
  LatticeMatch match = LatticeMatch::in_place;
  bool featureless = false;
  bool like_belt = false;  ///< like a frame in which a search has found no pattern
  /// From glimpsing, refitting and searching: the known pattern, another one, or none.
  Presence pattern = Presence::absent;
};

constexpr LockState after_tracking(const LockFacts& facts) {
  using enum LockState;
  if (facts.recalled == absent || facts.recalled == changed) return *facts.recalled;
  // A stalled web would be found to be stripes.
  if (!facts.recalled && facts.reason != Reason::stalled) {
    if (is_trouble(facts.reason)) return verifying;
    if (facts.adapts && facts.noise_misfits) return refitting;
    // Cloth always slips a little, so that is put right only where it could raise a false alarm.
    if (facts.slipped && (!facts.is_rough || facts.has_defects)) return refitting;
    if (facts.slipped || facts.residual_rose) return verifying;
  }
  return facts.edges_in_doubt ? tracing_edges : locked;
}

constexpr LockState after_verifying(const LockFacts& facts) {
  using enum LockState;
  const bool in_place = facts.match == LatticeMatch::in_place;
  if (!is_trouble(facts.reason)) return !in_place ? refitting : facts.edges_in_doubt ? tracing_edges : locked;
  if (in_place) {
    if (facts.adapts && facts.reason == Reason::noise_rose) return refitting;
    // A lamp's flicker may happen to repeat on the lattice.
    const bool faded = facts.reason == Reason::out_of_focus || facts.reason == Reason::pattern_changed;
    return faded && facts.featureless ? searching : locked;
  }
  const bool is_fixed = !facts.adapts && !facts.is_rough;
  if (facts.match == LatticeMatch::in_part && is_fixed) return tracing_edges;
  if (facts.match != LatticeMatch::gone) return searching;
  if (facts.featureless) return absent;
  // Only a search can tell a rough belt from another product that is as rough, but it need do so only once.
  return is_fixed || facts.like_belt ? glimpsing : searching;
}

constexpr LockState next_state(LockState state, const LockFacts& facts) {
  using enum LockState;
  if (state == tracking) return after_tracking(facts);
  if (state == verifying) return after_verifying(facts);
  if (state == glimpsing) return facts.pattern == Presence::absent ? absent : searching;
  if (state == tracing_edges) return fitted;
  if (state == refitting) return facts.pattern == Presence::found ? fitted : searching;
  if (state != searching) return state;
  if (facts.pattern == Presence::absent) return absent;
  return facts.pattern == Presence::found || facts.adapts ? fitted : changed;
}

}  // namespace keen
