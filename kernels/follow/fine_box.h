#pragma once

#include "common/geometry.h"

namespace keen {

/// A box whose edges need not lie between pixels.
struct FineBox {
  Vec2 centre, size;

  static FineBox of(const Rect& r) { return {centre_of(r), {1.0 * r.width, 1.0 * r.height}}; }
  Rect rounded() const;
  double side() const { return std::sqrt(size.x * size.y); }
  FineBox scaled(double factor) const { return {centre, size * factor}; }
};

/// The area that two boxes share, and that over their union's.
double shared_area(const FineBox& a, const FineBox& b);
double overlap_of(const FineBox& a, const FineBox& b);

}  // namespace keen
