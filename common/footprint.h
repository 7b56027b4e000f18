// The pixels that a defect covers, summed up so that its parts can be joined and its own axes found.
#pragma once

#include <array>
#include <utility>

#include "common/geometry.h"

namespace keen {

struct Axes {
  double length = 0, breadth = 0;
  double degrees = 0;  ///< of the length, clockwise on screen from the rows; over -90, and up to 90
};

class Footprint {
 public:
  /// Bit 8 y + x stands for the pixel at (left + x, top + y).
  void add_block(int left, int top, uint64_t pixels);
  void add(const Footprint& other);
  void move(int dx, int64_t dy) { left_ += dx, top_ += dy; }

  bool empty() const { return count_ == 0; }
  Vec2 centre() const;
  /// The columns from the first to the last that the polygon round it covers in a row; perhaps none.
  std::pair<int64_t, int64_t> columns_in(int64_t row) const;
  /// For pixels of that width and height.
  Axes axes(Vec2 pixel = {1, 1}) const;

  bool operator==(const Footprint&) const = default;

 private:
  /// An octagon would make a broad bar longer by two fifths of its breadth.
  static constexpr int kSides = 16;
  /// A polygon with these normals holds the pixels' centres. Each two in a row have a determinant of one.
  static constexpr int kNormals[kSides][2] = {{1, 0},  {2, 1},  {1, 1},  {1, 2},   {0, 1},   {-1, 2},
                                              {-1, 1}, {-2, 1}, {-1, 0}, {-2, -1}, {-1, -1}, {-1, -2},
                                              {0, -1}, {1, -2}, {1, -1}, {2, -1}};

  /// All counts from here, and in integers, so the order in which blocks come does not show in the axes.
  int64_t left_ = 0, top_ = 0;
  int64_t count_ = 0, x_ = 0, y_ = 0, xx_ = 0, xy_ = 0, yy_ = 0;
  std::array<int64_t, kSides> support_{};
};

}  // namespace keen
