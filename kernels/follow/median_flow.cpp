#include "kernels/follow/median_flow.h"

#include <functional>

#include "common/numerics.h"
#include "kernels/follow/tuning.h"

namespace keen {

std::optional<SubpixelBox> median_flow(const FollowedFrame& frame, const SubpixelBox& box) {
  constexpr int kSide = follow::kFlowGrid;
  if (!frame.flow) return {};
  const Plane& levels = frame.pyramid.luma.levels();
  std::vector<Vec2> places;
  for (int i = 0; i < kSide * kSide; ++i) {
    const auto [row, column] = std::div(i, kSide);
    const auto offset = [](int index) { return follow::kFlowCover * ((index + 0.5) / kSide - 0.5); };
    const Vec2 place = box.centre + Vec2{offset(column) * box.size.x, offset(row) * box.size.y};
    if (place.x >= 0 && place.y >= 0 && place.x <= levels.width - 1 && place.y <= levels.height - 1)
      places.push_back(place);
  }
  DeviceArray<Feature>& features = frame.scratch.features;
  features.resize(frame.executor, places.size());
  const std::span points = features.on_host();
  for (size_t i = 0; i < places.size(); ++i)
    points[i] = {{static_cast<float>(places[i].x), static_cast<float>(places[i].y)}};
  const int depth =
      std::min(frame.pyramid.built, std::max(3, bits_in(static_cast<unsigned>(box.side() / 4))));
  frame.flow->match(frame.executor, frame.pyramid, {.window = follow::kFlowWindow, .levels = depth},
                    features);
  frame.executor.wait();
  std::vector<Vec2> moves;
  for (size_t i = 0; i < places.size(); ++i) {
    if (points[i].residual >= 0) moves.push_back(Vec2{points[i].at.x, points[i].at.y} - places[i]);
  }
  if (4 * std::ssize(moves) < ptrdiff_t{kSide} * kSide) return {};
  return SubpixelBox{
      box.centre +
          Vec2{median_of(moves, std::mem_fn(&Vec2::x)), median_of(moves, std::mem_fn(&Vec2::y))}.rounded(),
      box.size};
}

}  // namespace keen
