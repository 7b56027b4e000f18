// The 16-bit planes between the stages of inspection, and the arithmetic on them.
#pragma once

#include <utility>

#include "kernels/luma/luma.h"

namespace keen {

inline constexpr int kWhite = (1 << kLevelBits) - 1;
/// Luma, and the two colour differences, which are signed.
inline constexpr int kMaxChannels = 3;
/// Fractions are of 2^15.
inline constexpr int kWhole = 32767;

/// A product with a fraction, rounded: one instruction on x86 and Arm.
KEEN_HD int scale(int value, int fraction) { return (value * fraction + (1 << 14)) >> 15; }
KEEN_HD int clamped(int value, int low, int high) { return value < low ? low : value > high ? high : value; }
KEEN_HD int saturated(int value) { return clamped(value, INT16_MIN, INT16_MAX); }
KEEN_HD void put(const Plane& plane, int x, int y, int value) {
  plane.row<int16_t>(y)[x] = static_cast<int16_t>(value);
}

inline int16_t fraction_of(double share) {
  return static_cast<int16_t>(std::clamp<double>(std::round(share * 32768), -kWhole, kWhole));
}

/// The levels between two sample values.
inline int quantum_of(int depth) { return 1 << std::max(0, kLevelBits - depth); }

/// A plane in a border of zeros, so that kernels may read `kBorder` past it, and vectors further sideways.
class WorkPlane {
 public:
  static constexpr int kBorder = 12;

  /// All is zero after a change of size or device.
  const Plane& shape(const Executor& executor, int width, int height);
  /// Shapes it like a host plane, and copies that in.
  const Plane& assign(const Executor& executor, const Plane& host);
  const Plane& plane() const { return plane_; }

 private:
  DeviceArray<> memory_;
  Plane plane_;
};

/// Samples row by row, as a model holds them.
struct Samples {
  int width = 0, height = 0;
  std::vector<int16_t> values;

  Samples() = default;
  Samples(int columns, int rows, int16_t value = 0)
      : width(columns), height(rows), values(static_cast<size_t>(columns) * rows, value) {}
  /// A copy of a plane that lies where the executor works.
  Samples(const Executor& executor, const Plane& source);

  bool empty() const { return values.empty(); }
  int16_t& at(int x, int y) { return values[static_cast<size_t>(y) * width + x]; }
  int16_t at(int x, int y) const { return values[static_cast<size_t>(y) * width + x]; }
  Plane plane() const {
    return {reinterpret_cast<uint8_t*>(const_cast<int16_t*>(values.data())),
            ptrdiff_t{2} * width,
            width,
            height,
            1,
            kLevelBits};
  }
  bool operator==(const Samples&) const = default;
};

/// A mask as a plane of that height: a single row stands for all. It has no pixels if there is no mask.
Plane mask_plane(const Image* mask, int height);

/// Squares that cover a plane.
struct TileGrid {
  int side = 1;
  int width = 0, height = 0;

  KEEN_HD int columns() const { return ceil_div(width, side); }
  KEEN_HD int rows() const { return ceil_div(height, side); }
  KEEN_HD int count() const { return columns() * rows(); }
  KEEN_HD int index_at(int x, int y) const { return y / side * columns() + x / side; }
  KEEN_HD Rect tile(int index) const {
    const int x = index % columns() * side;
    const int y = index / columns() * side;
    return {x, y, std::min(side, width - x), std::min(side, height - y)};
  }
};

}  // namespace keen
