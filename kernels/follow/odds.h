// Weighs the evidence that a box is on the object, as log odds.
//
// An object that was there a frame ago may well have turned or bent, so it is kept on weak evidence. One that
// turns up elsewhere, or later, must be recognised on its looks alone.
#pragma once

#include "kernels/follow/recogniser.h"

namespace keen {

struct FollowEvidence {
  double quality = 0;          ///< the filter's peak, over its usual one
  double trusted_peak = 0;     ///< of the filter as it was last trusted
  double trusted_quality = 0;  ///< that, over what was usual then
  Unlikeness unlikeness;
  double others_colour = 0;  ///< the usual surprise at the colour of places that are not the object
};

/// For the place that follows on from the last frame's.
double odds_of_continuing(const FollowEvidence& evidence, bool was_in_sight);
/// For any place. `remoteness` goes from 0 where the object was last seen to 1 where that says nothing, and
/// `growth` is the factor by which its size has changed.
double odds_of_recognising(const FollowEvidence& evidence, double remoteness, double growth);

}  // namespace keen
