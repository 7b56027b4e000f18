#include "kernels/inspect/locate/lattice/edges.h"

#include <numeric>

#include "kernels/inspect/group/components.h"

namespace keen {
namespace {

/// Where there is a background, the edges are looked for at least this often.
constexpr int kFramesBetweenLooks = 128;
/// Edges that were found in place are believed this long, or a lasting streak would slow every frame.
constexpr int kFramesOfTrust = 32;

/// How far the brightness of those columns differs between bands of rows.
double unevenness(const Plane& levels, int left, int right) {
  constexpr int kBand = 16;
  double minimum = 1 << kLevelBits, maximum = 0;
  for (int top = 0; top + kBand <= levels.height; top += kBand / 2) {
    double sum = 0;
    for (int y = top; y < top + kBand; ++y)
      sum = std::accumulate(levels.row<int16_t>(y) + left, levels.row<int16_t>(y) + right, sum);
    minimum = std::min(minimum, sum / (kBand * (right - left)));
    maximum = std::max(maximum, sum / (kBand * (right - left)));
  }
  return maximum - minimum;
}

}  // namespace

bool EdgeWatch::in_doubt(const View& view) {
  const Rect& material = view.material;
  const int frame_width = view.source.plane.width;
  const std::vector<Component>& components = view.findings.components;
  frames_since_look_ = std::min(frames_since_look_ + 1, kFramesBetweenLooks);
  if (components.empty()) confirmed_ = false;
  if (material.width < frame_width && frames_since_look_ >= kFramesBetweenLooks) return true;
  // A restless background is believed for ever longer.
  if (frames_since_look_ >= std::min(kFramesOfTrust, (1 << idle_looks_) / 2) &&
      Surroundings(view.executor, view.source, view.depth, material).differs_from(surroundings_)) {
    return true;
  }
  if (confirmed_ && frames_since_look_ < kFramesOfTrust) return false;
  const auto may_be_an_edge = [&](const Component& component) {
    const Extent extent = extent_of(component);
    const bool at_background = (extent.left < kCellSide && material.x > 0) ||
                               (extent.right >= material.width - kCellSide && material.right() < frame_width);
    return 2 * (extent.right - extent.left) < material.width &&
           (at_background || 2 * (extent.bottom - extent.top) > material.height);
  };
  return std::ssize(components) == view.findings.summary.components &&
         std::ranges::any_of(components, may_be_an_edge);
}

void EdgeWatch::looked(const View& view, bool moved) {
  idle_looks_ = moved || frames_since_look_ > 2 * kFramesOfTrust ? 0 : std::min(idle_looks_ + 1, 8);
  frames_since_look_ = 0;
  confirmed_ = !moved;
  surroundings_ = {view.executor, view.source, view.depth, view.material};
}

/// An edge that has moved leaves findings from the top of the frame to its bottom. A notch does not; or,
/// where its ghosts fill the rest, it leaves the columns that would be given up far more uneven than the
/// material.
bool holds_a_notch(const Plane& levels, const Findings& findings, const Rect& before, const Rect& after,
                   int first_row, int end_row) {
  const auto notch_in = [&](int left, int right) {
    Extent all;
    for (const Component& component : findings.components) {
      const Extent& extent = component.sharp.area > 0 ? component.sharp : component.faint;
      if (left < right && before.x + extent.left < right && before.x + extent.right >= left)
        absorb(all, extent);
    }
    if (all.right - all.left < kCellSide) return false;
    const int first = std::max(0, first_row - before.y), end = std::min(before.height, end_row - before.y);
    const int middle = after.x + after.width / 2;
    const double usual = unevenness(levels, middle, std::min(middle + right - left, after.right()));
    return all.top > first + kCellSide || all.bottom < end - 1 - kCellSide ||
           unevenness(levels, left, right) > 2 * usual + 16 * kLevelsPerGrey;
  };
  return notch_in(before.x, after.x) || notch_in(after.right(), before.right());
}

}  // namespace keen
