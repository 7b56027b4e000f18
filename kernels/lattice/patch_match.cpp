#include "kernels/lattice/patch_match.h"

#include <utility>

#include "common/random.h"
#include "kernels/lattice/shifted.h"

namespace keen {
namespace {

constexpr int kMaxPatchesASide = 7;

/// In four parts, which compilers can keep in one vector.
template <size_t kCount, class Value>
double sum_of(Value value) {
  static_assert(kCount % 4 == 0);
  float parts[4] = {};
  for (size_t i = 0; i < kCount; i += 4) {
    for (size_t j = 0; j < 4; ++j) parts[j] += value(i + j);
  }
  return (double{parts[0]} + parts[1]) + (double{parts[2]} + parts[3]);
}

template <size_t kCount>
double mean_magnitude(const std::array<float, kCount>& values) {
  return sum_of<kCount>([&](size_t i) { return std::abs(values[i]); }) / kCount;
}

}  // namespace

LatticePatch::LatticePatch(const Plane& levels, const Rect& area) : levels_(levels), area_(area) {
  // Most patches of a plane have one size, and drawing takes longer than reading.
  thread_local std::pair<int, int> drawn_size;
  thread_local std::vector<std::pair<int, int>> places;
  if (std::exchange(drawn_size, {area.width, area.height}) != std::pair(area.width, area.height)) {
    Random random(2);
    places.resize(std::clamp<size_t>(area.width * area.height / 16, kPoints, 12 * kPoints));
    for (auto& [x, y] : places) x = random.between(0, area.width - 1), y = random.between(0, area.height - 1);
  }
  points_.resize(places.size());
  std::ranges::transform(places, points_.begin(), [&](const std::pair<int, int>& place) {
    const int x = area.x + place.first, y = area.y + place.second;
    const auto level = [&](int dx, int dy) {
      return static_cast<float>(levels.row<uint16_t>(y + dy)[x + dx]);
    };
    return Point{x, y, level(0, 0), level(1, 0) - level(-1, 0), level(0, 1) - level(0, -1)};
  });
  if (points_.size() == kPoints) return;

  // Half for each direction, or the weaker edges would have no say.
  Vec2 doubled_angle;
  for (const Point& point : points_) {
    const double x = point.slope_x, y = point.slope_y;
    doubled_angle = doubled_angle + Vec2{x * x - y * y, 2 * x * y};
  }
  const double angle = std::atan2(doubled_angle.y, doubled_angle.x) / 2;
  const Vec2 strongest{std::cos(angle), std::sin(angle)};
  auto first = points_.begin();
  for (const Vec2 direction : {strongest, strongest.perpendicular()}) {
    std::ranges::nth_element(first, first + kPoints / 2, points_.end(), std::greater(),
                             [&](const Point& point) {
                               return std::abs(dot({point.slope_x, point.slope_y}, direction));
                             });
    first += kPoints / 2;
  }
  points_.resize(kPoints);
}

LatticePatch::Differences LatticePatch::differences(Vec2 offset) const {
  const Shifted shifted(levels_, offset);
  Differences result;
  for (size_t i = 0; i < kPoints; ++i) result[i] = points_[i].level - shifted.at(points_[i].x, points_[i].y);
  const auto mean = static_cast<float>(sum_of<kPoints>([&](size_t i) { return result[i]; }) / kPoints);
  for (float& value : result) value -= mean;
  return result;
}

double LatticePatch::mismatch(Vec2 offset) const { return mean_magnitude(differences(offset)); }

/// Towards differences that do not correlate with the patch's own gradient. Least squares would be drawn to
/// half-pixel offsets, where interpolation smooths the noise away.
Vec2 LatticePatch::newton_step(Vec2 offset, const Differences& here) const {
  constexpr double kNudge = 0.125;
  const Differences right = differences(offset + Vec2{kNudge, 0}),
                    below = differences(offset + Vec2{0, kNudge});
  const double outlier = 5 * mean_magnitude(here) + 1;
  Vec2 error, by_x, by_y;
  for (size_t i = 0; i < kPoints; ++i) {
    if (std::abs(here[i]) > outlier) continue;
    const Vec2 gradient{points_[i].slope_x, points_[i].slope_y};
    error = error + gradient * here[i];
    by_x = by_x + gradient * (here[i] - right[i]);
    by_y = by_y + gradient * (here[i] - below[i]);
  }
  by_x = by_x * (1 / kNudge), by_y = by_y * (1 / kNudge);
  // Damping leaves alone a direction in which the patch has no edges.
  const double damping = 0.02 * (by_x.x + by_y.y);
  by_x.x += damping;
  by_y.y += damping;
  const double determinant = cross(by_x, by_y);
  if (damping <= 0 || determinant <= 0) return {};
  const Vec2 step{cross(error, by_y) / determinant, cross(by_x, error) / determinant};
  return step * std::min(1.0, 0.5 / (step.length() + 1e-9));
}

PatchSearch search_for(const LatticeField& field, Steps steps, bool rough) {
  const auto [shortest, longest] = std::minmax({field.a().length(), field.b().length()});
  const Vec2 offset = field.offset(steps, field.centre);
  return {offset, rough ? std::min(shortest / 4, 0.1 * offset.length()) : 0,
          std::clamp(static_cast<int>(1.5 * longest), 64, 448), field.stripes ? field.a().unit() : Vec2{}};
}

std::vector<Rect> patches_for(const Plane& levels, const PatchSearch& search) {
  const Rect shifted{static_cast<int>(-search.offset.x), static_cast<int>(-search.offset.y), levels.width,
                     levels.height};
  const Rect room = intersection(levels.bounds(), shifted).grown(-2);
  if (room.width < 4 || room.height < 4) return {};
  const int width = std::min(search.side, room.width);
  const int height = std::min(search.side, room.height);
  const int columns = std::min(kMaxPatchesASide, 2 * room.width / width - 1);
  const int rows = std::min(kMaxPatchesASide, 2 * room.height / height - 1);
  const auto place = [](int spare, int index, int count) {
    return count > 1 ? spare * index / (count - 1) : spare / 2;
  };
  std::vector<Rect> patches;
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) {
      patches.push_back({room.x + place(room.width - width, column, columns),
                         room.y + place(room.height - height, row, rows), width, height});
    }
  }
  return patches;
}

PatchMatch LatticePatch::match(const PatchSearch& search) const {
  const auto allowed = [&](Vec2 move) {
    return search.only_along == Vec2{} ? move : search.only_along * dot(move, search.only_along);
  };
  Vec2 offset = search.offset;
  Differences here = differences(offset);
  for (int step = static_cast<int>(search.radius / 2); step >= 1; step = step * 2 / 3) {
    const Vec2 from = offset;
    for (const Vec2 direction : {Vec2{1, 0}, {-1, 0}, {0, 1}, {0, -1}, {1, 1}, {-1, -1}, {1, -1}, {-1, 1}}) {
      const Vec2 trial = from + allowed(direction * step);
      const Differences there = differences(trial);
      if (mean_magnitude(there) < 0.95 * mean_magnitude(here)) offset = trial, here = there;
    }
  }
  for (int iteration = 0; iteration < 6; ++iteration) {
    const Vec2 step = allowed(newton_step(offset, here));
    here = differences(offset = offset + step);
    if (step.length() < 0.004) break;
  }
  const Vec2 centre{area_.x + 0.5 * (area_.width - 1), area_.y + 0.5 * (area_.height - 1)};
  return {centre + offset * 0.5, offset, mean_magnitude(here)};
}

}  // namespace keen
