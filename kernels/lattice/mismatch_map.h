#pragma once

#include <vector>

#include "common/image.h"

namespace keen {

/// For every shift within reach, the variance of the difference between a plane and its shifted self.
/// It is the autocorrelation upside down, but a ramp of light does not tilt it.
class MismatchMap {
 public:
  explicit MismatchMap(const Plane& sample);

  int radius_x() const { return radius_x_; }
  int radius_y() const { return radius_y_; }
  /// Whether `smooth` can be asked for this shift.
  bool covers(Vec2 shift) const {
    return std::abs(shift.x) <= radius_x_ - kLobes && std::abs(shift.y) <= radius_y_ - kLobes;
  }
  /// A longer shift leaves out the middle of the plane, and any defect there.
  bool spans_all(Vec2 shift) const {
    return 2 * std::abs(shift.x) <= width_ && 2 * std::abs(shift.y) <= height_;
  }
  /// The number of pixels behind the value.
  double overlap(Vec2 shift) const { return (width_ - std::abs(shift.x)) * (height_ - std::abs(shift.y)); }

  float at(int dx, int dy) const { return dy < 0 ? values_[index(-dx, -dy)] : values_[index(dx, dy)]; }
  float nearest(Vec2 shift) const {
    const auto rounded = [](double value) { return static_cast<int>(value + std::copysign(0.5, value)); };
    return at(rounded(shift.x), rounded(shift.y));
  }
  /// Lanczos interpolation, which follows a pitch of 3 px closely.
  double smooth(Vec2 shift) const;

 private:
  static constexpr int kLobes = 3;
  size_t index(int dx, int dy) const {
    return static_cast<size_t>(dy) * (2 * radius_x_ + 1) + dx + radius_x_;
  }

  int width_, height_;
  int radius_x_, radius_y_;
  std::vector<float> values_;
};

}  // namespace keen
