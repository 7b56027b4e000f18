// How the light varies across a plane. It is told from patches that lie whole repeats apart, so the pattern
// has no part in it, and it has too few terms to take on the shape of a defect.
#pragma once

#include "kernels/lattice/lattice.h"

namespace keen {

class Light {
 public:
  /// Even light.
  Light() = default;
  Light(const Plane& levels, const LatticeField& field);

  bool even() const { return coefficients_ == Terms{}; }
  /// About 1 at the centre.
  double at(Vec2 position) const;
  /// The plane as it would be under even light.
  Image flattened(const Plane& levels) const;

 private:
  /// The logarithm of the light is a polynomial of this degree, with no constant.
  static constexpr size_t kDegree = 4;
  using Terms = std::array<double, (kDegree + 1) * (kDegree + 2) / 2 - 1>;

  Terms terms_at(Vec2 position) const;

  Vec2 centre_{1, 1};
  Terms coefficients_{};
};

}  // namespace keen
