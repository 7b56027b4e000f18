#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>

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

template <class T>
struct Vector2 {
  T x = 0, y = 0;

  KEEN_HD Vector2 operator+(Vector2 other) const { return {x + other.x, y + other.y}; }
  KEEN_HD Vector2 operator-(Vector2 other) const { return {x - other.x, y - other.y}; }
  KEEN_HD Vector2 operator-() const { return {-x, -y}; }
  KEEN_HD Vector2 operator*(T factor) const { return {x * factor, y * factor}; }
  bool operator==(const Vector2&) const = default;

  KEEN_HD T length() const { return std::sqrt(x * x + y * y); }
  KEEN_HD Vector2 unit() const { return *this * (1 / length()); }
  KEEN_HD Vector2 perpendicular() const { return {-y, x}; }
  KEEN_HD Vector2 rounded() const { return {std::round(x), std::round(y)}; }
  /// Rotated and scaled as (1, 0) would have to be to become `axis`: the product of complex numbers.
  KEEN_HD Vector2 rotated_by(Vector2 axis) const { return *this * axis.x + perpendicular() * axis.y; }

  KEEN_HD friend T dot(Vector2 a, Vector2 b) { return a.x * b.x + a.y * b.y; }
  KEEN_HD friend T cross(Vector2 a, Vector2 b) { return a.x * b.y - a.y * b.x; }
};

using Vec2 = Vector2<double>;
/// In the precision that all GPUs are quick at.
using Vec2f = Vector2<float>;

/// Takes a place in one picture to a place in another. It is the one type for poses, motions and warps. A
/// rotation is a unit vector, so that any angle takes only operations that every back end rounds alike.
template <class T>
struct Affine {
  using Vector = Vector2<T>;
  /// Of a symmetric deformation: the growth across, that down, and the shear.
  using Strain = std::array<T, 3>;

  Vector origin, across{1, 0}, down{0, 1};

  /// Strains, then rotates and scales (1, 0) to `axis`, and then shifts.
  KEEN_HD static Affine of(Vector shift, Vector axis, const Strain& strain = {}) {
    return {shift, Vector{1 + strain[0], strain[2]}.rotated_by(axis),
            Vector{strain[2], 1 + strain[1]}.rotated_by(axis)};
  }

  KEEN_HD Vector operator()(Vector place) const { return origin + across * place.x + down * place.y; }
  /// `first`, and then this.
  KEEN_HD Affine after(const Affine& first) const {
    return {(*this)(first.origin), across * first.across.x + down * first.across.y,
            across * first.down.x + down * first.down.y};
  }
  KEEN_HD Affine inverse() const {
    const T factor = 1 / determinant();
    const Affine back{{}, Vector{down.y, -across.y} * factor, Vector{-down.x, across.x} * factor};
    return back.after({-origin});
  }

  KEEN_HD T determinant() const { return cross(across, down); }
  /// With `strain`, its polar decomposition. It must not mirror.
  KEEN_HD Vector rotation() const { return (across - down.perpendicular()).unit(); }
  KEEN_HD Strain strain() const {
    const Vector axis = rotation();
    return {dot(across, axis) - 1, cross(axis, down) - 1, dot(down, axis)};
  }
  /// Clockwise on screen, from -180 to 180.
  T degrees() const { return std::atan2(rotation().y, rotation().x) * 180 / std::numbers::pi_v<T>; }
  T scale() const { return std::sqrt(std::abs(determinant())); }

  bool operator==(const Affine&) const = default;
};

using AffineMap = Affine<double>;

/// A map whose origin is the centre of an area, as one of the pixels' own coordinates.
inline AffineMap about_centre(const AffineMap& map, const Rect& area) {
  const Vec2 centre{area.x + 0.5 * (area.width - 1), area.y + 0.5 * (area.height - 1)};
  return AffineMap{centre}.after(map).after({-centre});
}

inline Vec2 centre_of(const Rect& r) { return {r.x + (r.width - 1) / 2.0, r.y + (r.height - 1) / 2.0}; }

}  // namespace keen
