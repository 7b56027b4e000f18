#include "kernels/resample/turned_view.h"

#include "common/error.h"

namespace keen {

Vec2 axis_at(double degrees) {
  const double angle = degrees * std::numbers::pi / 180;
  const Vec2 axis{std::cos(angle), std::sin(angle)};
  return std::remainder(degrees, 90) == 0 ? axis.rounded() : axis;
}

TurnedView::TurnedView(const Rect& frame, const ViewSettings& settings, double degrees, double step)
    : frame(frame) {
  const Vec2 steps =
      Vec2{1 / std::max(settings.pixel_aspect, 1.0), std::min(settings.pixel_aspect, 1.0)} * step;
  const AffineMap turn = settings.upright.after(AffineMap::of({}, axis_at(degrees)));
  const auto extent = [&](Vec2 axis) {
    return std::ceil(std::abs(axis.x) * frame.width / steps.x + std::abs(axis.y) * frame.height / steps.y);
  };
  if (extent(turn.across) * extent(turn.down) > kMaxPixels) {
    throw Error(Fault::format, "with square pixels and turned by ", degrees,
                " degrees, the frame would have over 2^30 pixels");
  }
  bounds = {0, 0, static_cast<int>(extent(turn.across)), static_cast<int>(extent(turn.down))};
  to_frame = AffineMap{centre_of(frame), {steps.x, 0}, {0, steps.y}}.after(turn).after({-centre_of(bounds)});
}

Rect box_in_frame(const Rect& frame, const AffineMap& to_frame, Vec2 centre, Vec2 size) {
  const auto whole = [](double value) {
    return static_cast<int>(std::lround(std::clamp<double>(value, -2 * kMaxSide, 2 * kMaxSide)));
  };
  centre = to_frame(centre);
  if (!frame.contains(whole(centre.x), whole(centre.y))) return {};
  const Vec2 across = to_frame.across * size.x, down = to_frame.down * size.y;
  const Rect box{0, 0, whole(std::hypot(across.x, down.x)), whole(std::hypot(across.y, down.y))};
  return intersection(box.moved(whole(centre.x - centre_of(box).x), whole(centre.y - centre_of(box).y)),
                      frame);
}

}  // namespace keen
