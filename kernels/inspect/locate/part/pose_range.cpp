#include "kernels/inspect/locate/part/pose_range.h"

#include <numeric>

#include "common/numerics.h"

namespace keen {
namespace {

/// An angle is accepted within so many of the usual gaps between taught ones, and always within so many
/// degrees. If parts lie at random, one in a thousand is further from any that was taught.
constexpr double kAngleGaps = 5, kMinAngleMargin = 5.5;
/// What covers this share of the circle is taken for any angle.
constexpr double kMostOfCircle = 0.8;
/// A size is measured to about this. Sizes may go past the taught ones by this share of their range, or by
/// the last figure over their count, since a few show little of it.
constexpr double kMinSizeMargin = 0.005, kSizeRangeMargin = 0.25, kRangesOverCount = 7;
/// A gap parts two groups of poses if it is this many usual ones, and so many degrees or such a share of the
/// size.
constexpr double kWideGaps = 12, kMinAngleGap = 20, kMinSizeGap = 0.06;
/// This much more of a part's edges may be hidden than in any taught frame.
constexpr double kHiddenMargin = 0.02;

double angle_margin(std::vector<double> angles) {
  std::ranges::sort(angles);
  std::vector<double> gaps{angles.front() + 360 - angles.back()};
  for (size_t i = 1; i < angles.size(); ++i) gaps.push_back(angles[i] - angles[i - 1]);
  // The loneliest one would not have been accepted with less.
  double loneliest = 0;
  for (size_t i = 0; gaps.size() > 1 && i < gaps.size(); ++i)
    loneliest = std::max(loneliest, std::min(gaps[i], gaps[(i + 1) % gaps.size()]));
  gaps.erase(std::ranges::max_element(gaps));
  return std::max(
      {kMinAngleMargin, 2 * loneliest, gaps.empty() ? 0 : kAngleGaps * median_of(gaps, std::identity())});
}

/// The values lie round a circle of that length.
std::vector<bool> strays(std::span<const AffineMap> poses, auto figure, double circle, double min_gap,
                         size_t min_count) {
  const size_t count = poses.size();
  std::vector<double> values(count);
  std::ranges::transform(poses, values.begin(), figure);
  std::vector<bool> is_stray(count);
  std::vector<size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t i) { return values[i]; });
  std::vector<double> gaps;  // after each
  for (size_t i = 0; i < count; ++i)
    gaps.push_back(values[order[(i + 1) % count]] - values[order[i]] + (i + 1 == count ? circle : 0));
  const double wide = std::max(min_gap, kWideGaps * median_of(gaps, std::identity()));
  const size_t start = std::ranges::max_element(gaps) - gaps.begin() + 1;
  for (size_t first = start, last = start; last < start + count; ++last) {
    if (gaps[last % count] <= wide) continue;
    for (size_t i = first; i <= last && last + 1 - first < min_count; ++i) is_stray[order[i % count]] = true;
    first = last + 1;
  }
  return is_stray;
}

}  // namespace

std::vector<bool> stray_angles(std::span<const AffineMap> poses, size_t min_count) {
  return strays(poses, &AffineMap::degrees, 360, kMinAngleGap, min_count);
}

std::vector<bool> stray_sizes(std::span<const AffineMap> poses, size_t min_count) {
  return strays(poses, &AffineMap::scale, 360, kMinSizeGap, min_count);
}

bool is_near_taught(const AffineMap& pose, const Rect& bounds) {
  return pose.rotation().x > 0 && magnitude(pose.rotation().y) <= kPoseSlack * kMaxSine &&
         magnitude(pose.scale() - 1) <= kPoseSlack * kMaxStrain &&
         magnitude(pose.origin.x) <= kPoseSlack * kMaxShift * bounds.width &&
         magnitude(pose.origin.y) <= kPoseSlack * kMaxShift * bounds.height;
}

PoseRange::PoseRange(std::span<const Alignment> seen, const PoseTolerance& tolerance)
    : min_scale_(1), max_scale_(1), max_hidden_(0) {
  std::vector<double> angles;
  for (const Alignment& alignment : seen) {
    angles.push_back(alignment.pose.degrees());
    min_scale_ = std::min(min_scale_, alignment.pose.scale());
    max_scale_ = std::max(max_scale_, alignment.pose.scale());
    max_hidden_ = std::max(max_hidden_, 2 * alignment.hidden + kHiddenMargin);
  }
  const double range = max_scale_ - min_scale_;
  const double size_margin =
      std::max({kMinSizeMargin, kSizeRangeMargin * range,
                std::min(kRangesOverCount / static_cast<double>(seen.size()) * range, kMinSizeGap),
                seen.size() < kMinForSpread ? kMaxStrain : std::min(kStrainMargin * range, kMaxStrain)});
  min_scale_ = tolerance.size >= 0 ? 1 - tolerance.size : min_scale_ - size_margin;
  max_scale_ = tolerance.size >= 0 ? 1 + tolerance.size : max_scale_ + size_margin;

  if (tolerance.angle >= 0) angles = {0};
  const double margin = tolerance.angle >= 0 ? tolerance.angle : angle_margin(angles);
  for (int i = 0; i < 360; ++i)
    angles_.at(i, 0) =
        std::ranges::any_of(
            angles, [&](double angle) { return std::abs(std::remainder(i - 180 - angle, 360)) <= margin; })
            ? 1
            : 0;
  if (tolerance.angle < 0 && static_cast<double>(std::ranges::count(angles_.values, 1)) > kMostOfCircle * 360)
    angles_ = {360, 1, 1};
}

Reason PoseRange::check(const Alignment& alignment, const PoseTolerance& tolerance) const {
  const double angle = alignment.pose.degrees(), scale = alignment.pose.scale();
  if (tolerance.angle >= 0 ? std::abs(angle) > tolerance.angle
                           : angles_.at(static_cast<int>(std::lround(angle + 180) % 360), 0) == 0)
    return Reason::wrong_angle;
  // The narrow search stretches the template no further than was taught.
  if (tolerance.size >= 0 ? std::abs(scale - 1) > tolerance.size
                          : alignment.is_wide && (scale < min_scale_ || scale > max_scale_))
    return Reason::wrong_size;
  return alignment.hidden > max_hidden_ ? Reason::out_of_frame : Reason::none;
}

void PoseRange::admit(const Alignment& alignment) {
  if (check(alignment, {}) == Reason::wrong_angle) {
    std::ranges::transform(angles_.values, PoseRange({&alignment, 1}, {}).angles_.values,
                           angles_.values.begin(), std::bit_or<int16_t>());
  }
  if (check(alignment, {}) == Reason::wrong_size) {
    min_scale_ = std::min(min_scale_, alignment.pose.scale() - kMinSizeMargin);
    max_scale_ = std::max(max_scale_, alignment.pose.scale() + kMinSizeMargin);
  }
  if (alignment.hidden > max_hidden_) max_hidden_ = alignment.hidden + kHiddenMargin;
}

void PoseRange::fields(Archive& archive) {
  archive.plane(angles_, 0, 1);
  archive.require(angles_.has_size(360, 1));
  for (double* figure : {&min_scale_, &max_scale_, &max_hidden_}) archive.real(*figure, 0, 3);
}

}  // namespace keen
