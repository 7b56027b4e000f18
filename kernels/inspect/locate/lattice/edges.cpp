#include "kernels/inspect/locate/lattice/edges.h"

#include <numeric>

namespace keen {
namespace {

/// Where there is a background, the edges are looked for at least this often.
constexpr int kFramesBetweenLooks = 128;
/// Edges that were found in place are believed this long, or a lasting streak would slow every frame.
constexpr int kFramesOfTrust = 32;
/// Faint findings are placed to within this many pixels.
constexpr int kNearEdge = 8;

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

Surroundings::Surroundings(const Executor& executor, const LumaSource& source, int depth,
                           const Rect& material) {
  constexpr int kRows = 8, kBlockWidth = 32;
  const Plane& frame = source.plane;
  if (material.width == frame.width) return;
  Plane rows = frame;
  rows.height = std::min(kRows, frame.height);
  rows.stride *= frame.height / rows.height;
  const Image copy(rows.width, rows.height, rows.channels, rows.bits);
  executor.download(copy_between(rows, copy.plane()));
  LumaSource sample = source;
  sample.plane = copy.plane();
  for (const auto& [begin, end] : {std::pair{0, material.x}, {material.right(), frame.width}}) {
    for (int left = begin; left + kBlockWidth / 2 <= end; left += kBlockWidth) {
      const int right = std::min(left + kBlockWidth, end), pixels = (right - left) * rows.height;
      Block sums;
      uint32_t bits = 0;
      for (int y = 0; y < rows.height; ++y) {
        for (int x = left, last = level_of(sample, depth, x, y, bits); x < right; ++x) {
          const int level = level_of(sample, depth, x, y, bits);
          sums = {sums.mean + level, sums.roughness + magnitude(level - last)};
          last = level;
        }
      }
      blocks_.push_back({sums.mean / pixels, sums.roughness / pixels});
    }
  }
}

bool Surroundings::differs_from(const Surroundings& earlier) const {
  return !std::ranges::equal(blocks_, earlier.blocks_, [](const Block& a, const Block& b) {
    const auto [smoother, rougher] = std::minmax(a.roughness, b.roughness);
    return magnitude(a.mean - b.mean) <= 12 * kLevelsPerGrey + smoother &&
           rougher <= 2 * smoother + 2 * kLevelsPerGrey;
  });
}

bool EdgeWatch::in_doubt(const LocatorFrame& frame, const Rect& material, const Evidence& evidence) {
  const int frame_width = frame.source.plane.width;
  frames_since_look_ = std::min(frames_since_look_ + 1, kFramesBetweenLooks);
  if (evidence.findings.empty()) confirmed_ = false;
  if (material.width < frame_width && frames_since_look_ >= kFramesBetweenLooks) return true;
  // A restless background is believed for ever longer.
  if (frames_since_look_ >= std::min(kFramesOfTrust, (1 << idle_looks_) / 2) &&
      Surroundings(frame.executor, frame.source, frame.depth, material).differs_from(surroundings_)) {
    return true;
  }
  if (confirmed_ && frames_since_look_ < kFramesOfTrust) return false;
  return !evidence.truncated && std::ranges::any_of(evidence.findings, [&](const Evidence::Finding& finding) {
    const Rect& box = finding.box;
    const bool at_background = (box.x < kNearEdge && material.x > 0) ||
                               (box.right() > material.width - kNearEdge && material.right() < frame_width);
    return 2 * (box.width - 1) < material.width && (at_background || 2 * (box.height - 1) > material.height);
  });
}

void EdgeWatch::looked(const LocatorFrame& frame, const Rect& material, bool moved) {
  idle_looks_ = moved || frames_since_look_ > 2 * kFramesOfTrust ? 0 : std::min(idle_looks_ + 1, 8);
  frames_since_look_ = 0;
  confirmed_ = !moved;
  surroundings_ = {frame.executor, frame.source, frame.depth, material};
}

/// An edge that has moved leaves findings from the top of the frame to its bottom. A notch does not; or,
/// where its ghosts fill the rest, it leaves the columns that would be given up far more uneven than the
/// material.
bool holds_a_notch(const Plane& levels, const Evidence& evidence, const Rect& before, const Rect& after,
                   Rows rows) {
  const auto notch_in = [&](int left, int right) {
    Rect all;
    for (const auto& [box, core] : evidence.findings) {
      if (left < right && before.x + core.x < right && before.x + core.right() > left)
        all = bounding(all, core);
    }
    if (all.width <= kNearEdge) return false;
    const int first = std::max(0, rows.first - before.y), end = std::min(before.height, rows.end - before.y);
    const int middle = after.x + after.width / 2;
    const double usual = unevenness(levels, middle, std::min(middle + right - left, after.right()));
    return all.y > first + kNearEdge || all.bottom() < end - kNearEdge ||
           unevenness(levels, left, right) > 2 * usual + 16 * kLevelsPerGrey;
  };
  return notch_in(before.x, after.x) || notch_in(after.right(), before.right());
}

}  // namespace keen
