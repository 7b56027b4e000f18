// Tells in about a millisecond what a frame that fits badly still shows of the known lattice. Most such
// frames are dark, noisy or spoilt, and fitting the lattice again would only hold up the line.
#pragma once

#include "kernels/inspect/health/condition.h"
#include "kernels/inspect/locate/lattice/fit.h"

namespace keen {

enum class LatticeMatch {
  in_place,  ///< a new plan would do no better
  moved,     ///< the lattice or the light is not as it was fitted
  in_part,   ///< much of the material does not show the lattice
  gone,
};

LatticeMatch verify_lattice(const Luma& luma, const LatticeFit& fit);

/// Whether the lattice has rotated or strained since it was fitted.
inline bool has_slipped(const Condition& now, const Condition& fitted) {
  return now.slip > fitted.slip + kRefitSlip;
}

/// How much worse the plan matches than the nearest repeats do where each patch is matched by itself.
double staleness_of(const Luma& luma, const LatticeFit& fit);

/// Whether the frame varies too little, beyond the camera's `noise`, for any pattern that would count beside
/// the known one.
bool is_featureless(const Luma& luma, const Pattern& known, double noise);

}  // namespace keen
