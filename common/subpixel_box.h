#pragma once

#include "common/geometry.h"

namespace keen {

/// A box whose edges need not lie between pixels.
struct SubpixelBox {
  Vec2 centre, size;

  static SubpixelBox of(const Rect& r) { return {centre_of(r), {1.0 * r.width, 1.0 * r.height}}; }
  Rect rounded() const;
  double side() const { return std::sqrt(size.x * size.y); }
  SubpixelBox scaled(double factor) const { return {centre, size * factor}; }
};

/// The area that two boxes share, and that over their union's.
double shared_area(const SubpixelBox& a, const SubpixelBox& b);
double iou(const SubpixelBox& a, const SubpixelBox& b);

}  // namespace keen
