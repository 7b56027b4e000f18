// The kernel that searches views for an object: a test of each window's variance, and then random ferns on
// 2-bit binary patterns (Kalal, Mikolajczyk and Matas, 2012). It is exact on every back end.
#pragma once

#include "kernels/follow/views.h"

namespace keen {

/// An object is shrunk to this many pixels each way, so a step of one is a twelfth of it. The sum of so many
/// bytes fits in 16 bits.
inline constexpr int kFernWindow = 12, kFernPixels = kFernWindow * kFernWindow;
inline constexpr int kFerns = 10, kFernPatterns = 5, kFernLeaves = 1 << 2 * kFernPatterns;
/// Only the best of this many windows each way is reported.
inline constexpr int kFernCell = 8;
/// The windows each way whose integrals are built together.
inline constexpr int kFernTile = 32;

/// A rectangle of the window, by its corner and half of its size.
struct BinaryPattern {
  uint8_t x, y, half_width, half_height;
};

struct FernShapes {
  BinaryPattern patterns[kFerns * kFernPatterns];
};

/// Whether the left half is brighter than the right, and the top than the bottom. `integral(x, y)` may wrap.
template <class Integral>
KEEN_HD int pattern_bits(const BinaryPattern& p, Integral integral) {
  const auto at = [&](int i, int j) { return integral(p.x + i * p.half_width, p.y + j * p.half_height); };
  const auto half = [&](int left, int top, int right, int bottom) {
    return static_cast<uint16_t>(at(left, top) - at(right, top) - at(left, bottom) + at(right, bottom));
  };
  return 2 * (half(0, 0, 1, 2) > half(1, 0, 2, 2)) + (half(0, 0, 2, 1) > half(0, 1, 2, 2));
}

/// The index of a window's leaf among those of all ferns.
template <class Integral>
KEEN_HD int leaf_of(const FernShapes& shapes, int fern, Integral integral) {
  int leaf = fern;
  KEEN_UNROLL
  for (int i = 0; i < kFernPatterns; ++i)
    leaf = 4 * leaf + pattern_bits(shapes.patterns[fern * kFernPatterns + i], integral);
  return leaf;
}

KEEN_HD int fern_grey(int level) { return level >> (kLevelBits - 8); }

/// A window's variance, times the square of its pixels.
KEEN_HD int fern_spread(int sum, int squares) { return kFernPixels * squares - sum * sum; }

/// Orders a cell's windows by their votes, and then by their places. 0 is a cell with no votes.
KEEN_HD uint32_t fern_key(int votes, int x, int y) {
  return votes == 0 ? 0 : (votes * kFernCell + y % kFernCell) * kFernCell + x % kFernCell;
}

KEEN_HD int fern_windows(const ViewAxis& axis) { return axis.count - kFernWindow + 1; }
KEEN_HD int fern_cells(const ViewAxis& axis) { return ceil_div(fern_windows(axis), kFernCell); }

struct FernJob {
  static constexpr int kMaxViews = 16;

  ViewsJob views;
  FernShapes shapes{};
  const uint8_t* votes = nullptr;  ///< for each leaf
  int min_spread = 0;
  uint32_t* cells = nullptr;       ///< all are written
  int first_cell[kMaxViews] = {};  ///< of each view
};

struct FernKernel {
  static void reference(const FernJob& job);
  static void simd(const Executor& executor, const FernJob& job);
  static void cuda(const Executor& executor, const FernJob& job);
};

/// What the ferns see of one window.
struct FernReading {
  FernReading(const FernShapes& shapes, const uint16_t* levels, ptrdiff_t stride);

  int spread = 0;
  std::array<int, kFerns> leaves{};
};

}  // namespace keen
