// Measures an object's size, by a correlation filter along a row of scales (Danelljan, Häger, Khan and
// Felsberg, 2014).
#pragma once

#include <complex>

#include "kernels/follow/features.h"

namespace keen {

class ScaleFilter {
 public:
  /// The factor by which the object is larger than the box; 1 before anything is learnt.
  double measure(const FollowedFrame& frame, const SubpixelBox& box);
  /// From what was last measured, in which the object was `factor` times the box.
  void learn(double factor);

 private:
  Floats features_, spectrum_, numerator_, denominator_;
};

}  // namespace keen
