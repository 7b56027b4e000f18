// The smooth path is a straight line fitted to the camera's, with Gaussian weights. Unlike a mean, a line
// keeps up with a pan at the ends of a shot too.
#include "kernels/stabilize/path.h"

namespace keen {
namespace {

using Complex = std::complex<double>;

/// The weights reach this many sigmas. Cut off sooner, they let shake through.
constexpr double kWindowSigmas = 2.5;
/// A shake is smaller than these: a share of the frame's longer side, and radians or a share of its size.
/// Larger corrections come from a sudden pan, and would show much that is outside the frame.
constexpr double kMaxShift = 0.08, kMaxRotation = 0.12;
/// The most pictures in an outlook. Each costs a fit of its own.
constexpr int kMaxOutlook = 32;
/// Shorter shots are seldom cuts; they are pictures that could hardly be matched.
constexpr int kMinShot = 10;

/// Leaves values of up to half the limit nearly as they are.
Complex softly_limited(Complex value, double limit) {
  return value / std::pow(1 + std::pow(std::abs(value) / limit, 8), 1.0 / 8);
}

Complex complex_of(Vec2 vector) { return {vector.x, vector.y}; }
Vec2 vector_of(Complex value) { return {value.real(), value.imag()}; }

}  // namespace

void CameraPath::add(const Motion& motion, double duration) {
  steps_.push_back({motion.map, motion.map.inverse(), std::log(complex_of(motion.map.across)), duration,
                    motion.inliers == 0});
}

Outlook CameraPath::blank_outlook() const {
  const int known = std::min(kMaxOutlook, static_cast<int>(steps_.size()) - current_);
  int count = 1;
  while (count < known && !steps_[current_ + count].begins_shot) ++count;
  const Step& step = steps_[current_];
  return {std::vector<AffineMap>(count), step.duration,
          step.begins_shot && count > 1 && count >= std::min(known, kMinShot)};
}

Outlook CameraPath::smooth(int smoothing, Vec2 size) const {
  Outlook outlook = blank_outlook();
  for (int i = 0; i < std::ssize(outlook.corrections); ++i)
    outlook.corrections[i] = smooth_correction(current_ + i, smoothing, size);
  return outlook;
}

AffineMap CameraPath::smooth_correction(int picture, int smoothing, Vec2 size) const {
  double weights = 1, times = 0, squares = 0;
  // Of the rotation, as a logarithm, and of the shift.
  std::array<Complex, 2> values{}, moments{};
  for (const int way : {-1, 1}) {
    // From this picture to the other.
    Complex rotation;
    Vec2 place;
    double time = 0;
    for (int other = picture + way; other >= 0 && other < std::ssize(steps_); other += way) {
      const int later = other + (way < 0);
      const Step& step = steps_[later];
      time += way * steps_[later - 1].duration;
      if (step.begins_shot || std::abs(time) > smoothing) break;
      place = (way > 0 ? step.onward : step.back)(place);
      rotation += step.rotation * static_cast<double>(way);
      const double sigmas = kWindowSigmas * time / (smoothing + 1);
      const double weight = std::exp(-sigmas * sigmas / 2), moment = weight * time;
      weights += weight, times += moment, squares += moment * time;
      values[0] += weight * rotation, values[1] += weight * complex_of(place);
      moments[0] += moment * rotation, moments[1] += moment * complex_of(place);
    }
  }
  if (squares == 0) return {};
  const auto fitted = [&](int i) {
    return (squares * values[i] - times * moments[i]) / (weights * squares - times * times);
  };
  const Complex back = std::exp(-softly_limited(fitted(0), kMaxRotation));
  const Complex origin = -back * softly_limited(fitted(1), kMaxShift * std::max(size.x, size.y));
  return AffineMap::of(vector_of(origin), vector_of(back));
}

Outlook CameraPath::still() const {
  Outlook outlook = blank_outlook();
  const bool begins = steps_[current_].begins_shot;
  const double share = 1.0 / static_cast<double>(outlook.corrections.size());
  AffineMap view = begins ? AffineMap{} : shown_;
  Vec2 mean_shift, mean_axis;
  for (int i = 0; i < std::ssize(outlook.corrections); ++i) {
    outlook.corrections[i] = view = steps_[current_ + i].onward.after(view);
    mean_shift = mean_shift + view.origin * share;
    mean_axis = mean_axis + view.across * share;
  }
  if (!begins) return outlook;
  const AffineMap centring = AffineMap::of(mean_shift, mean_axis).inverse();
  for (AffineMap& correction : outlook.corrections) correction = correction.after(centring);
  return outlook;
}

void CameraPath::advance(const AffineMap& shown, int smoothing) {
  shown_ = shown;
  // A frame has up to two pictures.
  for (++current_; current_ > 2 * smoothing; --current_) steps_.pop_front();
}

}  // namespace keen
