// The small picture of a frame that the network sees. That of a part is turned, shifted and scaled back to
// where the part was taught.
#pragma once

#include "kernels/inspect/base/picture.h"
#include "kernels/inspect/base/shrink.h"
#include "kernels/inspect/locate/location.h"
#include "kernels/inspect/score/features/view_jobs.h"

namespace keen {

/// A view has about so many patches, which is the area of 336 x 336 pixels, and never over the second figure.
inline constexpr int kUsualPatches = 576, kMaxPatches = 1024;

struct ViewShape {
  int columns = 0, rows = 0;  ///< of patches
  Vec2 step;                  ///< the frame's pixels in one of the view's
  bool follows_part = false;
  /// Then: where its centre lies from that of the taught frame, and the direction of its rows.
  Vec2 centre, axis{1, 0};

  /// For all of an area of that size.
  static ViewShape of_size(Vec2 size);
  /// For the part alone, or for what is not plain belt if the part stays in place.
  static ViewShape of_part(const TaughtPart& part);
  /// The same grid for an area of about the taught size, and otherwise the same steps.
  ViewShape fitted(const Rect& area) const;

  int patches() const { return columns * rows; }
  Rect bounds() const { return {0, 0, columns * kPatchSide, rows * kPatchSide}; }
  /// From places about the view's centre to places about the taught area's.
  AffineMap to_taught() const { return {centre, axis * step.x, axis.perpendicular() * step.y}; }
  /// The pixel of the taught area that one of the view's shows. It may lie outside.
  Vector2<int> taught_pixel(double x, double y, const Rect& area) const;
  void fields(Archive& archive);
  bool operator==(const ViewShape&) const = default;
};

class Viewer {
 public:
  /// What a mask ignores, or lies outside the frame, is replaced by `background`, which may be empty. Of a
  /// part, only the patches that are `judged` count. It waits for the GPU.
  void prepare(const Executor& executor, const ViewShape& shape, const Scene& scene,
               const std::vector<Samples>& background, const Samples& judged);
  /// The fit and the network's `patches` lie where the executor works.
  void run(const Executor& executor, const Picture& picture, const PartFit* fit, uint8_t* patches) const;
  /// After `run`. The network need not wait for it.
  void finish_layout(const Executor& executor) const;

  const ViewShape& shape() const { return shape_; }
  /// These lie where the executor works, and hold the last frame's.
  const Plane& channel(int index) const { return views_[index]; }
  const Plane& counted() const { return counted_.plane(); }
  const Plane& kept() const { return kept_; }
  const ViewLayout& layout() const { return layout_; }
  const ViewMaps* maps() const { return maps_.data(); }

 private:
  ViewShape shape_;
  Rect area_, shrunk_;
  Vec2 shrink_step_;
  int channels_ = 1;
  std::array<Shrinker, kMaxChannels> shrinkers_;
  std::array<WorkPlane, kMaxChannels> warped_, backgrounds_;
  std::array<Plane, kMaxChannels> views_;
  WorkPlane kept_memory_, judged_, counted_;
  Plane kept_;  ///< 0 where a mask ignores the view's pixel; it has no pixels if there is no mask
  DeviceArray<ViewMaps> maps_;
  DeviceArray<int16_t> layout_memory_;
  ViewLayout layout_;
};

}  // namespace keen
