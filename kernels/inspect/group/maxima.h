// The largest value in any rectangle of cells, from the maxima of squares whose sides are powers of two.
#pragma once

#include <bit>
#include <vector>

#include "kernels/inspect/base/planes.h"

namespace keen {

class AreaMaxima {
 public:
  /// `value(column, row)` gives each cell's.
  template <class Value>
  void build(int columns, int rows, Value value) {
    columns_ = columns, count_ = static_cast<size_t>(columns) * rows;
    squares_.resize(kSizes * count_);
    for (int row = 0, index = 0; row < rows; ++row) {
      for (int column = 0; column < columns; ++column) squares_[index++] = value(column, row);
    }
    // Squares that reach past the side hold anything, and are never asked for.
    for (size_t size = 1, half = 1; size < kSizes; ++size, half *= 2) {
      const int* from = &squares_[(size - 1) * count_];
      int* to = &squares_[size * count_];
      const size_t down = half * columns;
      for (size_t i = 0, count = count_; i + down + half < count; ++i)
        to[i] = std::max(std::max(from[i], from[i + half]), std::max(from[i + down], from[i + down + half]));
    }
  }

  /// The area lies inside, and may be empty.
  bool exceeds(const Rect& area, int value) const {
    if (area.empty()) return false;
    const size_t size =
        std::min<size_t>(std::bit_width<unsigned>(std::min(area.width, area.height)), kSizes) - 1;
    const int side = 1 << size;
    const int* squares = &squares_[size * count_];
    for (int y = area.y; y < area.bottom(); y += side) {
      const int* row = squares + ptrdiff_t{std::min(y, area.bottom() - side)} * columns_;
      for (int x = area.x; x < area.right(); x += side) {
        if (row[std::min(x, area.right() - side)] > value) return true;
      }
    }
    return false;
  }

 private:
  static constexpr size_t kSizes = 6;

  int columns_ = 0;
  size_t count_ = 0;
  std::vector<int> squares_;
};

}  // namespace keen
