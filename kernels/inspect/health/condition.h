// The figures by which a frame as a whole is known.
#pragma once

#include "common/results.h"
#include "kernels/inspect/base/tuning.h"

namespace keen {

/// What the material looks like all over. A prediction from the frame itself cannot show a change in that.
enum Trait {
  kPatternContrast,  ///< the logarithm of the levels' deviation within short runs
  kPatternSkew,      ///< their skewness there
  kSmoothShare,      ///< of the runs, those with far less detail than the residual has on good material
  kBlueTint,         ///< the mean colour differences, over the light
  kRedTint,
  kTraits
};
using Traits = std::array<double, kTraits>;

/// What is measured of a whole frame, in levels.
struct Condition {
  double light = 0;
  double across = 0, down = 0;  ///< the detail: the RMS difference between near pixels; negative if unknown
  double clipped = 0;           ///< the share of pixels that are black or white
  double noise = 0;             ///< the sigma of the residual
  double slip = 0;     ///< the mismatch that a rotation or strain of the lattice would explain, in sigmas
  int width = 0;       ///< of the material, with what a mask hides beside it
  int full_width = 0;  ///< that it has if it fills the frame
  int width_error = kEdgeUncertainty;  ///< by which it may seem to change
  Traits traits{};
  bool is_rotated = false;  ///< the part may lie at any angle, so both details are their mean

  Condition rotated() const {
    Condition all = *this;
    if (across >= 0) all.across = all.down = std::sqrt((across * across + down * down) / 2);
    all.is_rotated = true;
    return all;
  }
  bool operator==(const Condition&) const = default;
};

/// Whether two frames have about the same light, detail and noise.
inline bool are_alike(const Condition& one, const Condition& other) {
  return std::ranges::all_of(
      std::array{&Condition::light, &Condition::across, &Condition::down, &Condition::noise},
      [&](double Condition::*figure) {
        const double a = one.*figure + 2, b = other.*figure + 2;
        return std::max(a, b) <= kRefitResidual * std::min(a, b);
      });
}

/// Whether a frame could not be judged, and may not show the material at all.
constexpr bool is_trouble(Reason reason) {
  return reason != Reason::none && reason != Reason::material_narrowed;
}

}  // namespace keen
