// The smooth path is a straight line fitted to the camera's, with Gaussian weights. Unlike a mean, a line
// keeps up with a pan at the ends of a shot too.
#include "kernels/stabilize/path.h"

#include <complex>

namespace keen {
namespace {

using Complex = std::complex<double>;

/// The weights reach this many sigmas. Cut off sooner, they let shake through.
constexpr double kWindowSigmas = 2.5;
/// A shake is smaller than these: a share of the frame's longer side, and radians or a share of its size.
/// Larger corrections come from a sudden pan, and would show much that is outside the frame.
constexpr double kMaxShift = 0.08, kMaxRotation = 0.12;

/// Leaves values of up to half the limit nearly as they are.
Complex softly_limited(Complex value, double limit) {
  return value / std::pow(1 + std::pow(std::abs(value) / limit, 8), 1.0 / 8);
}

}  // namespace

AffineMap CameraPath::next_correction(int smoothing, const Rect& frame) {
  double weights = 1, times = 0, squares = 0;
  // Of the rotation, as a logarithm, and of the shift.
  std::array<Complex, 2> values{}, moments{};
  for (const int way : {-1, 1}) {
    // From this frame to the other.
    Complex rotation;
    Vec2 place;
    for (int time = way; std::abs(time) <= smoothing; time += way) {
      const int other = next_ + time;
      if (other < 0 || other >= std::ssize(steps_)) break;
      const Motion& step = steps_[other + (way < 0)];
      if (step.inliers == 0) break;
      const AffineMap onward = way > 0 ? step.map : step.map.inverse();
      place = onward(place);
      const Complex shift(place.x, place.y);
      rotation += std::log(Complex(onward.across.x, onward.across.y));
      const double weight = std::exp(-std::pow(kWindowSigmas * time / (smoothing + 1), 2) / 2),
                   moment = weight * time;
      weights += weight, times += moment, squares += moment * time;
      values[0] += weight * rotation, values[1] += weight * shift;
      moments[0] += moment * rotation, moments[1] += moment * shift;
    }
  }
  for (++next_; next_ > smoothing; --next_) steps_.pop_front();
  if (squares == 0) return {};
  const auto fitted = [&](int i) {
    return (squares * values[i] - times * moments[i]) / (weights * squares - times * times);
  };
  const Complex back = std::exp(-softly_limited(fitted(0), kMaxRotation));
  const Complex origin = -back * softly_limited(fitted(1), kMaxShift * std::max(frame.width, frame.height));
  return AffineMap::of({origin.real(), origin.imag()}, {back.real(), back.imag()});
}

}  // namespace keen
