#include "common/subpixel_box.h"

namespace keen {

Rect SubpixelBox::rounded() const {
  const Vec2 extent = size.rounded(), corner = (centre - (extent - Vec2{1, 1}) * 0.5).rounded();
  return {static_cast<int>(corner.x), static_cast<int>(corner.y), static_cast<int>(extent.x),
          static_cast<int>(extent.y)};
}

double shared_area(const SubpixelBox& a, const SubpixelBox& b) {
  const auto shared = [&](double Vec2::*axis) {
    const double radius = (a.size.*axis + b.size.*axis) / 2 - std::abs(a.centre.*axis - b.centre.*axis);
    return std::clamp(radius, 0.0, std::min(a.size.*axis, b.size.*axis));
  };
  return shared(&Vec2::x) * shared(&Vec2::y);
}

double iou(const SubpixelBox& a, const SubpixelBox& b) {
  const double shared = shared_area(a, b);
  return shared / (a.size.x * a.size.y + b.size.x * b.size.y - shared);
}

}  // namespace keen
