#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "common/portable.h"

namespace keen {

inline constexpr int kMaxSide = 65536;
inline constexpr int64_t kMaxPixels = int64_t{1} << 30;

struct Rect {
  int x = 0, y = 0, width = 0, height = 0;

  KEEN_HD int right() const { return x + width; }
  KEEN_HD int bottom() const { return y + height; }
  KEEN_HD bool empty() const { return width <= 0 || height <= 0; }
  KEEN_HD bool contains(int px, int py) const { return px >= x && px < right() && py >= y && py < bottom(); }
  KEEN_HD Rect moved(int dx, int dy) const { return {x + dx, y + dy, width, height}; }
  KEEN_HD Rect grown(int margin) const {
    return {x - margin, y - margin, width + 2 * margin, height + 2 * margin};
  }
  bool operator==(const Rect&) const = default;
};

inline Rect intersection(const Rect& a, const Rect& b) {
  const int x = std::max(a.x, b.x);
  const int y = std::max(a.y, b.y);
  const Rect common{x, y, std::min(a.right(), b.right()) - x, std::min(a.bottom(), b.bottom()) - y};
  return common.empty() ? Rect{} : common;
}

inline Rect bounding(const Rect& a, const Rect& b) {
  if (a.empty() || b.empty()) return a.empty() ? b : a;
  const int x = std::min(a.x, b.x);
  const int y = std::min(a.y, b.y);
  return {x, y, std::max(a.right(), b.right()) - x, std::max(a.bottom(), b.bottom()) - y};
}

struct Vec2 {
  double x = 0, y = 0;

  KEEN_HD Vec2 operator+(Vec2 other) const { return {x + other.x, y + other.y}; }
  KEEN_HD Vec2 operator-(Vec2 other) const { return {x - other.x, y - other.y}; }
  KEEN_HD Vec2 operator-() const { return {-x, -y}; }
  KEEN_HD Vec2 operator*(double factor) const { return {x * factor, y * factor}; }
  bool operator==(const Vec2&) const = default;

  KEEN_HD double length() const { return std::sqrt(x * x + y * y); }
  KEEN_HD Vec2 unit() const { return *this * (1 / length()); }
  KEEN_HD Vec2 perpendicular() const { return {-y, x}; }
  KEEN_HD Vec2 rounded() const { return {std::round(x), std::round(y)}; }
};

KEEN_HD double dot(Vec2 a, Vec2 b) { return a.x * b.x + a.y * b.y; }
KEEN_HD double cross(Vec2 a, Vec2 b) { return a.x * b.y - a.y * b.x; }

/// Takes a place in one picture to a place in another.
struct AffineMap {
  Vec2 origin, across{1, 0}, down{0, 1};

  Vec2 operator()(Vec2 place) const { return origin + across * place.x + down * place.y; }
  /// `first`, and then this.
  AffineMap after(const AffineMap& first) const {
    return {(*this)(first.origin), across * first.across.x + down * first.across.y,
            across * first.down.x + down * first.down.y};
  }
  bool operator==(const AffineMap&) const = default;
};

inline Vec2 centre_of(const Rect& r) { return {r.x + (r.width - 1) / 2.0, r.y + (r.height - 1) / 2.0}; }

}  // namespace keen
