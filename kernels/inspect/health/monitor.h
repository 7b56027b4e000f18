// Holds what is measured of each frame against the baseline, and says why a frame cannot be judged. It sees
// no pixels.
#pragma once

#include "kernels/inspect/health/baseline.h"

namespace keen {

/// With its levels multiplied.
Condition scaled(Condition condition, double scale);

class HealthMonitor {
 public:
  HealthMonitor() = default;
  /// Conditions will come with their levels multiplied by `scale`.
  explicit HealthMonitor(const Baseline& baseline, double scale = 1);

  Reason diagnose(const Condition& now, bool line_scan) const;
  /// For the first frame of another product, which may differ in all but its light and its width.
  Reason diagnose_change(const Condition& now) const;
  /// Whether the noise has risen, or fallen, further than the limits follow it.
  bool noise_misfits(const Condition& now, Reason reason) const {
    return reason == Reason::noise_rose ||
           (reason == Reason::none && now.noise * kMaxNoiseChange < expected_.usual.noise);
  }
  /// Takes this frame's noise and width as the usual ones. Light and detail stay, so that they cannot creep.
  void accept(const Condition& now);
  /// Refuses far more detail, even if too few frames were learnt from to show how it varies.
  void bound_detail() { bounds_detail_ = true; }
  /// Material that has once been wider must stay so.
  void widen(int width) { expected_.usual.width = std::max(expected_.usual.width, width); }

 private:
  bool has_narrowed(const Condition& now) const;
  bool has_changed_traits(const Condition& now, double light) const;
  double without_noise(double detail, double noise) const;

  Baseline expected_;
  int first_width_ = 0;
  bool bounds_detail_ = false;
};

}  // namespace keen
