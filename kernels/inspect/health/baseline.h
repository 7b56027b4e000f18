// What good frames are like, and how far they may differ from that.
#pragma once

#include <span>

#include "kernels/inspect/base/archive.h"
#include "kernels/inspect/health/condition.h"

namespace keen {

/// Tolerances are ratios, but for the share that is clipped.
struct Baseline {
  Baseline() = default;
  /// It holds no trait yet. There must be a frame.
  explicit Baseline(std::span<const Condition> good);
  /// Lets a trait differ as far as those frames suggest, and at least by `minimum`.
  void hold(Trait trait, std::span<const Condition> good, double minimum);
  /// Its section of a recipe.
  void fields(Archive& archive);

  Condition usual;
  double light_tolerance = kLightTolerance, detail_tolerance = kDetailTolerance;
  double noise_tolerance = kMaxNoiseChange, clipped_tolerance = kClippedTolerance;
  Traits trait_tolerances{};          ///< as differences; 0 if a trait is not held
  bool bounds_growth = false;         ///< enough frames were taught to refuse more light or detail too
  bool noise_is_the_cameras = false;  ///< and not the material's own grain
};

}  // namespace keen
