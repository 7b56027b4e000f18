// The shift, rotation and scale that best explain how some points have moved, by least squares.
#pragma once

#include "common/geometry.h"

namespace keen {

struct Moved {
  Vec2 from, to;

  /// The square of the distance by which `map` misses.
  double error(const AffineMap& map) const { return dot(to - map(from), to - map(from)); }
};

class SimilarityFit {
 public:
  void add(const Moved& m, double weight = 1) {
    weight_ += weight;
    from_ = from_ + m.from * weight;
    to_ = to_ + m.to * weight;
    mixed_ = mixed_ + products(m.from, m.to) * weight;
    spread_ += dot(m.from, m.from) * weight;
  }
  double weight() const { return weight_; }
  /// Points that lie close together give only a shift.
  AffineMap result() const {
    const double share = 1 / weight_, spread = spread_ - dot(from_, from_) * share;
    const Vec2 axis =
        spread > 16 * weight_ ? (mixed_ - products(from_, to_) * share) * (1 / spread) : Vec2{1, 0};
    return AffineMap::of((to_ - from_.rotated_by(axis)) * share, axis);
  }

 private:
  static Vec2 products(Vec2 a, Vec2 b) { return {dot(a, b), cross(a, b)}; }

  Vec2 from_, to_, mixed_;
  double weight_ = 0, spread_ = 0;
};

}  // namespace keen
