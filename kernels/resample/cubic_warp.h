// Warps levels with Catmull-Rom interpolation, for comparing one picture with another.
//
// The bilinear warp of resample.h cannot serve here: on real parts, its error at half a pixel is 1.35 to 1.75
// times this one's, and would count as noise. That one takes any format and zoom, at a quarter of the taps.
#pragma once

#include "kernels/luma/levels.h"
#include "kernels/support/stage.h"

namespace keen {

/// Where each pixel of a target takes its level from a source.
struct WarpMap {
  /// The gain of light is of this.
  static constexpr int kEven = 16384;

  int left = 0, top = 0;  ///< where the target's first pixel lies in the source, in 256ths
  /// The steps in the source for one pixel across the target and one down it, of 2^24.
  int across_x = 1 << 24, across_y = 0, down_x = 0, down_y = 1 << 24;
  int gain = kEven;

  KEEN_HD static int along(int pixels, int step) {
    return static_cast<int>((int64_t{pixels} * step + 32768) >> 16);
  }
  /// In 256ths.
  KEEN_HD Vector2<int> operator()(int x, int y) const {
    return {left + along(x, across_x) + along(y, down_x), top + along(x, across_y) + along(y, down_y)};
  }
};

/// `move` takes places from the target's centre to places from the source's.
KEEN_HD WarpMap warp_map(const AffineMap& move, const Rect& target, const Rect& source, double gain = 1) {
  const Vec2 first = Vec2{0.5 * (source.width - 1), 0.5 * (source.height - 1)} +
                     move({-0.5 * (target.width - 1), -0.5 * (target.height - 1)});
  const auto fixed = [](double value, int one) { return static_cast<int>(std::round(value * one)); };
  constexpr int kPixel = 1 << 24;
  return {fixed(first.x, 256),
          fixed(first.y, 256),
          fixed(move.across.x, kPixel),
          fixed(move.across.y, kPixel),
          fixed(move.down.x, kPixel),
          fixed(move.down.y, kPixel),
          std::min(fixed(std::min(gain, 2.0), WarpMap::kEven), int{kQ15One})};
}

/// The Catmull-Rom weight at a distance in 256ths of a pixel. It is within 3 parts in 32,768 of
/// `cubic_weights`, and needs only 16-bit lanes, of which a vector has twice as many.
KEEN_HD int cubic_weight(int distance) {
  const int t = (distance & 255) << 7, u = kQ15One - t, both = scale(t, u);
  const int near = scale(both, t);
  return distance < 256 ? u + both - near - (near >> 1) : distance < 512 ? -(scale(both, u) >> 1) : 0;
}

/// Warps a picture and its weights. Outside the source, both are zero.
struct WarpJob {
  Plane target, target_weights;  ///< the second may have no pixels
  Plane source, weights;
  const WarpMap* map = nullptr;  ///< where the executor works
  int black = -kWhite, white = kWhite;
  bool replicates = false;  ///< what lies past the source is then what lies just inside its rim

  void describe(RowStage& stage) const { stage.writes[1] = {target_weights.data}; }
  /// The four weights of a point that many 256ths past the second sample.
  KEEN_HD static std::array<int, 4> weights_at(int offset) {
    return {cubic_weight(256 + offset), cubic_weight(offset), cubic_weight(256 - offset),
            cubic_weight(512 - offset)};
  }
  KEEN_HD int finished(int level, int gain) const {
    return std::min(scale(2 * clamped(level, black, kWhite), gain), white);
  }
  /// In 256ths.
  KEEN_HD int held(int place, int size) const {
    return replicates ? clamped(place, 256, 256 * (size - 2)) : place;
  }
  KEEN_HD void at(int x, int y) const {
    const int u = held((*map)(x, y).x, source.width), v = held((*map)(x, y).y, source.height);
    const int nearest_x = (u + 128) >> 8, nearest_y = (v + 128) >> 8;
    const bool inside = source.bounds().contains(nearest_x, nearest_y);
    const std::array<int, 4> across = weights_at(u & 255), down = weights_at(v & 255);
    int level = 0;
    for (int j = 0; inside && j < 4; ++j) {
      int row = 0;
      for (int i = 0; i < 4; ++i)
        row += scale(level_at(source, (u >> 8) - 1 + i, (v >> 8) - 1 + j), across[i]);
      level += scale(row, down[j]);
    }
    put(target, x, y, finished(level, map->gain));
    if (target_weights.data) put(target_weights, x, y, inside ? level_at(weights, nearest_x, nearest_y) : 0);
  }
};

}  // namespace keen
