#include "kernels/cascade/turns.h"

#include <numbers>

#include "common/error.h"

namespace keen {

TurnedView::TurnedView(const Rect& frame, const AffineMap& upright, double degrees) : frame(frame) {
  const double angle = degrees * std::numbers::pi / 180;
  Vec2 across{std::cos(angle), std::sin(angle)};
  if (std::remainder(degrees, 90) == 0) across = across.rounded();
  const AffineMap turn = upright.after({{}, across, across.perpendicular()});
  const auto extent = [&](Vec2 axis) {
    return static_cast<int>(std::ceil(std::abs(axis.x) * frame.width + std::abs(axis.y) * frame.height));
  };
  bounds = {0, 0, extent(turn.across), extent(turn.down)};
  if (int64_t{bounds.width} * bounds.height > kMaxPixels)
    throw Error(Fault::format, "turned by ", degrees, " degrees, the frame would have over 2^30 pixels");
  to_frame = AffineMap{centre_of(frame)}.after(turn).after({-centre_of(bounds)});
}

Rect TurnedView::in_frame(const Rect& box) const {
  const Vec2 centre = to_frame(centre_of(box));
  if (!frame.contains(static_cast<int>(std::lround(centre.x)), static_cast<int>(std::lround(centre.y))))
    return {};
  Rect placed = box;
  if (std::abs(to_frame.across.y) > std::abs(to_frame.across.x)) std::swap(placed.width, placed.height);
  const Vec2 shift = (centre - centre_of(placed)).rounded();
  return intersection(placed.moved(static_cast<int>(shift.x), static_cast<int>(shift.y)), frame);
}

void merge_turns(std::vector<Detection>& detections) {
  const auto area = [](const Rect& box) { return int64_t{box.width} * box.height; };
  std::vector<Detection> kept;
  std::ranges::stable_sort(detections, std::greater(), &Detection::neighbors);
  for (const Detection& found : detections) {
    // Most of the weaker must be covered, so that a false one cannot leave a true one out.
    const auto covers = [&](const Detection& other) {
      return other.turn != found.turn && 4 * area(intersection(other.box, found.box)) > 3 * area(found.box);
    };
    if (std::ranges::none_of(kept, covers)) kept.push_back(found);
  }
  detections = std::move(kept);
}

}  // namespace keen
