// Follows periodic material from frame to frame. lock_state.h says what is done when.
#pragma once

#include "kernels/inspect/locate/lattice/edges.h"
#include "kernels/inspect/locate/lattice/lock_state.h"

namespace keen {

class LatticeLock final : public Locator {
 public:
  /// Frames must have the `taught` pattern, or else that of the first. Either it or `given` may be empty.
  LatticeLock(Pattern taught, const Lattice& given) : given_(given), pattern_(std::move(taught)) {}

  Location location(const Rect& frame) const override { return {fit_ ? fit_->material : frame, fit_}; }
  bool review(const LocatorFrame& frame, const Evidence& evidence) override;
  Located locate(const LocatorFrame& frame, const Evidence* evidence) override;
  void confirm(const LocatorFrame& frame, const Evidence& evidence, bool relearned) override;
  bool glimpses(const LocatorFrame& frame) const override { return shows_any_lattice(frame.luma()); }

 private:
  /// What is known of the present frame.
  struct Attempt {
    LockState state = LockState::searching;
    LockFacts facts;
    bool looked = true;           ///< at its pixels
    bool troubled = true;         ///< it may show something else than the product
    bool sets_reference = false;  ///< later frames' residuals are to be held against its own
    bool moved = false;           ///< it has replaced the fit
    LatticeFitPtr fit;
    const char* cause = nullptr;
  };
  /// How the last frame that was in trouble ended.
  struct Memory {
    Condition condition;
    LockState state;
    Lattice other;
    int recalled = 0;
  };

  void gather_facts(const LocatorFrame& frame, const Luma& luma, const Evidence* evidence);
  void consider(LatticeFitPtr fit);
  Located accept(const LocatorFrame& frame, const Luma& luma, const Evidence* evidence);

  Lattice given_;
  Pattern pattern_;  ///< that frames must have
  LatticeFitPtr fit_;
  Condition reference_;            ///< of the frame to which the lattice was last fitted
  double excused_noise_ = 0;       ///< of a later frame, in which the lattice was still in place
  std::optional<Condition> belt_;  ///< of a frame in which a search has found no pattern
  std::optional<Memory> memory_;
  EdgeWatch edges_;
  std::optional<Attempt> reviewed_;
  Attempt attempt_;
};

}  // namespace keen
