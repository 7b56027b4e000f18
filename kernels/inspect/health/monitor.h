// Holds what is measured of each frame against what was learnt, and says why a frame cannot be judged. It
// sees no pixels.
#pragma once

#include <optional>

#include "kernels/inspect/model.h"

namespace keen {

/// Why a surface with no pattern cannot be judged even with nothing to hold it against.
Reason plain_trouble(const Condition& condition, int depth);

/// Whether the lattice has turned or stretched since it was fitted. That matters only once the frame's
/// `score` shows it.
bool has_slipped(const Condition& now, const Condition& fitted, double score);

/// Whether two frames have about the same light, detail and noise.
bool are_alike(const Condition& one, const Condition& other);

/// With its levels multiplied.
Condition scaled(Condition condition, double scale);

class HealthMonitor {
 public:
  HealthMonitor() = default;
  /// Conditions will come with their levels multiplied by `scale`.
  explicit HealthMonitor(const Model& model, double scale = 1);

  Reason diagnose(const Condition& now, bool line_scan) const;
  /// For the first frame of another product, which may differ in all but its light and its width.
  Reason diagnose_change(const Condition& now) const;
  /// Whether the noise has risen, or fallen, further than the limits follow it.
  bool misfits(const Condition& now, Reason reason) const {
    return reason == Reason::noise_rose ||
           (reason == Reason::none && now.noise * kMaxNoiseChange < expected_.usual.noise);
  }
  /// Takes this frame's noise and width as the usual ones. Light and detail stay, so that they cannot creep.
  void accept(const Condition& now);
  /// Material that has once been wider must stay so.
  void widen(int width) { expected_.usual.width = std::max(expected_.usual.width, width); }

  /// What a look for the lattice has found in a frame that was in trouble.
  struct Outcome {
    Verdict verdict;  ///< `pass` if the lattice was still there
    Lattice lattice;
  };
  void remember(const Condition& condition, const Outcome& outcome) { memory_ = {condition, outcome}; }
  /// The outcome for the frames just before, if this one is like them.
  std::optional<Outcome> recall(const Condition& now);

 private:
  bool has_narrowed(const Condition& now) const;
  bool has_changed_traits(const Condition& now, double light) const;
  double without_noise(double detail, double noise) const;

  struct Memory {
    Condition condition;
    Outcome outcome;
    int recalled = 0;
  };

  Baseline expected_;

  bool taught_ = false;
  bool noise_is_the_cameras_ = false;  ///< and not the material's own grain
  std::optional<Memory> memory_;
};

}  // namespace keen
