// How well a plane matches itself some repeats away, judged on a fixed sample of its pixels.
#pragma once

#include <array>
#include <vector>

#include "kernels/lattice/lattice.h"
#include "kernels/lattice/shifted.h"

namespace keen {

inline bool inside(const Plane& levels, Vec2 p) {
  return p.x >= 0 && p.y >= 0 && p.x <= levels.width - 1 && p.y <= levels.height - 1;
}

/// The squared differences between some pixels and their partners.
class Mismatch {
 public:
  explicit Mismatch(std::vector<float> squares) : squares_(std::move(squares)) {}

  /// Their mean, with the largest few capped, which copes with small defects. It is infinite if too few
  /// pixels have a partner in the plane.
  double capped();
  /// Likewise, once all that stand out have been dropped for good. That copes with defects over a quarter of
  /// the plane, but also overlooks a misfit that few pixels show.
  double without_outliers();

 private:
  std::vector<float> squares_;
};

class Probe {
 public:
  enum class Pixels { any, flat, edges };

  /// Pixels that are not zero in `ignored`, if it has any, are left out.
  Probe(const Plane& levels, const LatticeField& field, const Plane& ignored = {});

  /// A pixel whose partner lies outside takes the one on its other side.
  Mismatch mismatch(Pixels pixels, Vec2 offset) const;
  Mismatch mismatch(Pixels pixels, const LatticeField& field, Steps steps) const;

  /// The typical range of levels around an edge pixel.
  double edge_range() const { return edge_range_; }

 private:
  bool usable(Vec2 p) const;
  template <class Offset, class Read>
  Mismatch compare(Pixels pixels, Offset offset, Read read) const;

  Plane levels_, ignored_;
  std::array<std::vector<Vec2>, 3> points_;
  double edge_range_ = 0;
};

}  // namespace keen
