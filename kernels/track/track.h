// The kernels of KLT tracking: pyramids, corner scores, and Lucas-Kanade matching.
// docs/internals/video-methods.md has the method.
#pragma once

#include "kernels/luma/luma.h"

namespace keen {

inline constexpr int kMaxLevels = 8;
inline constexpr int kMaxWindow = 31;
/// Corners are gathered in cells of this many pixels each way.
inline constexpr int kCornerCell = 8;

/// A level is half the size of the one below, rounded up, and its pixel (x, y) lies on that one's (2x, 2y).
struct HalveJob {
  Plane source, target;
};

/// 1 4 6 4 1, in steps that keep levels within 16 bits.
template <class T>
KEEN_HD T binomial(T a, T b, T c, T d, T e) {
  return static_cast<T>(static_cast<T>((static_cast<T>(a + e + 2 * c + 2) >> 2) + b + c + d + 2) >> 2);
}

/// A cell's best corner. Its score is a float whose last six bits give way to its place, so keys order as
/// integers.
struct CornerKey {
  int32_t bits = 0;

  static constexpr int kPlaces = kCornerCell * kCornerCell - 1;
  float score() const { return std::bit_cast<float>(bits & ~kPlaces); }
  int x() const { return bits & (kCornerCell - 1); }
  int y() const { return (bits & kPlaces) / kCornerCell; }
};

struct CornerJob {
  Plane levels;
  int margin = 2;  ///< pixels this near the border are no corners; 2 or more
  CornerKey* cells = nullptr;

  KEEN_HD int columns() const { return ceil_div(levels.width, kCornerCell); }
  KEEN_HD int rows() const { return ceil_div(levels.height, kCornerCell); }
};

using Point = Vec2f;

/// A feature on its way through a kernel, which moves it to the next frame.
struct Feature {
  Point at;
  float residual = 0;  ///< in grey levels; negative if it is lost
  int slot = 0;        ///< of its first appearance. Its complement, ~slot, asks for that to be stored now.
};

/// From a feature's first appearance to the latest frame, about the feature.
using Warp = Affine<float>;

struct Pyramid {
  Plane levels[kMaxLevels];
};

struct MatchSettings {
  int window = 15;
  int levels = 5;
  bool backward_check = true;
  bool normalize_lighting = true;
  bool affine = false;
  double max_residual = 20;
};

struct MatchJob {
  Pyramid from, to;
  MatchSettings settings;
  Feature* features = nullptr;
  int count = 0;
  /// For `affine`: each slot's first appearance, which is a window with a rim of one pixel, and its warp.
  int16_t* patches = nullptr;
  Warp* warps = nullptr;
};

KEEN_HD int patch_side(int window) { return window + 2; }

struct HalveKernel {
  static void reference(const HalveJob& job);
  static void simd(const Executor& executor, const HalveJob& job);
  static void cuda(const Executor& executor, const HalveJob& job);
};

struct CornerKernel {
  static void reference(const CornerJob& job);
  static void simd(const Executor& executor, const CornerJob& job);
  static void cuda(const Executor& executor, const CornerJob& job);
};

struct MatchKernel {
  static void reference(const MatchJob& job);
  static void simd(const Executor& executor, const MatchJob& job);
  static void cuda(const Executor& executor, const MatchJob& job);
};

}  // namespace keen
