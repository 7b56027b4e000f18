// A zoom that followed each picture's need would pump. So it is set at a cut, creeps up ahead of a larger
// shake, and creeps down only after a long calm. What still does not fit is taken off the correction.
#include "kernels/stabilize/framing.h"

namespace keen {
namespace {

/// In pixels. A smaller correction is not worth the softening that resampling brings.
constexpr double kMinShake = 0.3;
/// The crop is made this much larger than the need that is in sight, so that it seldom has to grow again.
/// At a cut less of the shot has been seen.
constexpr double kHeadroom = 1.15, kHeadroomAtCut = 1.35;
/// Shares of a side in a frame: at 30 frames a second, 4.5% and 0.3% a second.
constexpr double kMaxRise = 0.0015, kMaxFall = 0.0001;
/// The crop covers this share of its remaining way in a frame, so that it stops gently.
constexpr double kEasing = 0.25;
/// A shake that has not come back within so many frames is over.
constexpr double kCalmFrames = 120;
/// The view gives way to a shift that does not fit over so many pictures on each side.
constexpr int kGiveWayPictures = 12;
/// Where edges may show, a tripod's view is held as far as this crop would allow.
constexpr double kMaxTripodCrop = 0.25;

constexpr std::array kAxes{&Vec2::x, &Vec2::y};

double crop_of(double zoom) { return zoom / (100 + zoom); }

/// How far the frame's corners lie from its centre once they are turned and scaled, along each axis.
Vec2 reach_of(const AffineMap& map, Vec2 half) {
  return {std::abs(map.across.x) * half.x + std::abs(map.down.x) * half.y,
          std::abs(map.across.y) * half.x + std::abs(map.down.y) * half.y};
}

/// The least with which no edge shows.
double needed_crop(const AffineMap& correction, Vec2 half) {
  const Vec2 reach = reach_of(correction, half);
  double kept = 1;
  for (const auto axis : kAxes)
    kept = std::min(kept, (half.*axis - std::abs(correction.origin.*axis)) / reach.*axis);
  return 1 - kept;
}

/// The part of the shift for which the crop leaves no room.
Vec2 excess_of(const AffineMap& correction, Vec2 half, double crop) {
  const Vec2 room = half - reach_of(correction, half) * (1 - crop);
  Vec2 excess = correction.origin;
  for (const auto axis : kAxes) {
    const double limit = std::max(room.*axis, 0.0);
    excess.*axis -= std::clamp(excess.*axis, -limit, limit);
  }
  return excess;
}

/// As much of the correction as keeps all four corners inside the picture.
AffineMap bounded(AffineMap correction, Vec2 half, double crop) {
  if (crop == 0) return {};
  correction.origin = correction.origin - excess_of(correction, half, crop);
  double share = 1;
  for (const Vec2 corner : {half, -half, Vec2{half.x, -half.y}, Vec2{-half.x, half.y}}) {
    const Vec2 from = corner * (1 - crop), to = correction(from);
    for (const auto axis : kAxes) {
      if (std::abs(to.*axis) > half.*axis)
        share = std::min(share, (std::copysign(half.*axis, to.*axis) - from.*axis) / (to.*axis - from.*axis));
    }
  }
  return AffineMap::of(correction.origin * share, Vec2{1 - share, 0} + correction.across * share);
}

}  // namespace

Framed Framing::next(const Outlook& outlook, Vec2 size, const FramingSettings& settings) {
  const Vec2 half = size * 0.5;
  if (settings.edges == Edges::auto_zoom) {
    adapt_crop(outlook, half, settings);
  } else {
    crop_ = wanted_ = crop_of(settings.zoom);
  }
  AffineMap correction = outlook.corrections.front();
  if (settings.edges == Edges::repeat)
    return {settings.tripod ? bounded(correction, half, std::max(crop_, kMaxTripodCrop)) : correction,
            1 - crop_};
  // A tripod's view stays where it was pushed, so there the same excess is not to be taken off again.
  if (!settings.tripod) correction.origin = correction.origin - give_way(outlook, half);
  return {bounded(correction, half, crop_), 1 - crop_};
}

void Framing::adapt_crop(const Outlook& outlook, Vec2 half, const FramingSettings& settings) {
  double need = 0;
  for (const AffineMap& correction : outlook.corrections)
    need = std::max(need, needed_crop(correction, half));
  if (need * std::min(half.x, half.y) < kMinShake) need = 0;

  const double ample = (outlook.follows_cut ? kHeadroomAtCut : kHeadroom) * need;
  spare_frames_ = ample >= wanted_ ? 0 : spare_frames_ + outlook.duration;
  if (outlook.follows_cut || need > wanted_) {
    wanted_ = ample;
    spare_frames_ = 0;
  } else if (spare_frames_ > kCalmFrames && !settings.tripod) {
    wanted_ = std::max(ample, wanted_ - kMaxFall * outlook.duration);
  }
  wanted_ = std::min(wanted_, crop_of(settings.max_zoom));
  const double rise = std::min(kEasing * (wanted_ - crop_), kMaxRise) * outlook.duration;
  crop_ = outlook.follows_cut ? wanted_ : std::min(wanted_, crop_ + std::max(rise, 0.0));
}

/// To cut each shift off at the limit would let all the shake through during a sudden pan, and start and end
/// with a jerk. So the pictures around one that does not fit are moved too, by a bell that covers its excess.
Vec2 Framing::give_way(const Outlook& outlook, Vec2 half) {
  Vec2 most, least;
  const auto cover = [&](Vec2 excess, int distance) {
    const double bell = (1 + std::cos(std::numbers::pi * distance / (kGiveWayPictures + 1))) / 2;
    for (const auto axis : kAxes) {
      most.*axis = std::max(most.*axis, excess.*axis * bell);
      least.*axis = std::min(least.*axis, excess.*axis * bell);
    }
  };
  if (outlook.follows_cut) excesses_.clear();
  excesses_.push_front(excess_of(outlook.corrections.front(), half, crop_));
  excesses_.resize(kGiveWayPictures + 1);
  for (int i = 0; i <= kGiveWayPictures; ++i) {
    cover(excesses_[i], i);
    const double crop_then = std::min(wanted_, crop_ + i * kMaxRise * outlook.duration);
    if (i < std::ssize(outlook.corrections)) cover(excess_of(outlook.corrections[i], half, crop_then), i);
  }
  return most + least;
}

}  // namespace keen
