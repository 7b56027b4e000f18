// The 16-bit planes between the stages of inspection.
#pragma once

#include <optional>
#include <utility>

#include "kernels/luma/levels.h"

namespace keen {

/// Luma, and the two colour differences, which are signed.
inline constexpr int kMaxChannels = 3;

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

/// Brings planes of levels to the host, through pinned memory.
class HostCopy {
 public:
  /// It waits for the GPU, and the copy lasts until the next call. A plane on the host is not copied.
  Plane fetch(const Executor& executor, const Plane& plane);

 private:
  std::optional<gpu::HostBytes> memory_;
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
  bool has_size(int columns, int rows) const { return width == columns && height == rows; }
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

/// In Q15: `weights`, with none where a mask ignores the pixel.
Samples masked(Samples weights, const Plane& ignored);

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
