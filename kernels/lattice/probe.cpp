#include "kernels/lattice/probe.h"

#include <numeric>

#include "common/random.h"

namespace keen {
namespace {

constexpr size_t kPoints = 1000;
constexpr size_t kDrawn = 20 * kPoints;

/// The points are scattered, so each one's rows are asked for this many points before they are read.
constexpr size_t kReadAhead = 6;

/// The rows that interpolation at a place reads.
void prefetch(const Plane& levels, Vec2 place) {
  const int x = static_cast<int>(place.x), y = static_cast<int>(place.y);
  if (x < 0 || x >= levels.width || y < 1 || y + 2 >= levels.height) return;
  for (int row = y - 1; row <= y + 2; ++row) __builtin_prefetch(levels.row<uint16_t>(row) + x);
}

/// Leaves out the pixel itself, so that choosing pixels by it does not choose their noise.
int range_around(const Plane& levels, Vec2 p) {
  const int x = floor_of(p.x + 0.5), y = floor_of(p.y + 0.5);
  const uint16_t* row = levels.row<uint16_t>(y);
  const int left = row[std::max(x - 1, 0)], right = row[std::min(x + 1, levels.width - 1)];
  const int above = levels.row<uint16_t>(std::max(y - 1, 0))[x],
            below = levels.row<uint16_t>(std::min(y + 1, levels.height - 1))[x];
  return std::max(std::max(left, right), std::max(above, below)) -
         std::min(std::min(left, right), std::min(above, below));
}

}  // namespace

double Mismatch::capped() {
  if (squares_.empty()) return HUGE_VAL;
  const auto cap = squares_.begin() + static_cast<ptrdiff_t>(squares_.size() * 96 / 100);
  std::nth_element(squares_.begin(), cap, squares_.end());
  return (std::accumulate(squares_.begin(), cap, 0.0) + static_cast<double>(squares_.end() - cap) * *cap) /
         static_cast<double>(squares_.size());
}

double Mismatch::without_outliers() {
  if (squares_.empty()) return HUGE_VAL;
  const auto usual = squares_.begin() + static_cast<ptrdiff_t>(squares_.size() * 70 / 100);
  std::nth_element(squares_.begin(), usual, squares_.end());
  std::erase_if(squares_, [limit = 20 * *usual](float square) { return square > limit; });
  return capped();
}

inline bool Probe::usable(Vec2 p) const {
  return inside(levels_, p) &&
         !(ignored_.data && ignored_.sample(static_cast<int>(p.x), static_cast<int>(p.y)));
}

Probe::Probe(const Plane& levels, const LatticeField& field, const Plane& ignored)
    : levels_(levels), ignored_(ignored) {
  struct Drawn {
    Vec2 position;
    int own_range, repeating_range;
  };
  Random random(1);
  std::vector<Drawn> drawn(kDrawn);
  const int repeats = 1 + static_cast<int>(8 / std::min(field.a().length(), field.b().length()));
  for (Drawn& point : drawn) {
    for (int tries = 0; tries == 0 || (tries < 100 && !usable(point.position)); ++tries)
      point.position = {1.0 * random.between(0, levels.width - 1),
                        1.0 * random.between(0, levels.height - 1)};
  }
  for (size_t i = 0; i < kDrawn; ++i) {
    if (i + kReadAhead < kDrawn) prefetch(levels, drawn[i + kReadAhead].position);
    Drawn& point = drawn[i];
    point.own_range = point.repeating_range = range_around(levels, point.position);
    // An edge of the pattern is there in other repeats too; the edge of a defect is not.
    for (const Steps steps :
         {Steps{repeats, repeats}, {-repeats, -repeats}, {repeats, -repeats}, {-repeats, repeats}}) {
      const Vec2 partner = point.position + field.offset(steps, point.position);
      if (!usable(partner)) continue;
      point.repeating_range = std::min(point.own_range, range_around(levels, partner));
      break;
    }
  }
  // Ties go to the flatter, and then to the one drawn first. Points are kept in the order of memory.
  std::vector<uint64_t> keys(kDrawn);
  const auto take_first = [&](Pixels pixels, size_t among, auto key) {
    for (size_t i = 0; i < among; ++i) keys[i] = uint64_t{key(i)} << 16 | i;
    std::nth_element(keys.begin(), keys.begin() + kPoints - 1, keys.begin() + static_cast<ptrdiff_t>(among));
    std::vector<Vec2>& points = points_[static_cast<int>(pixels)];
    for (size_t i = 0; i < kPoints; ++i) points.push_back(drawn[keys[i] & 0xFFFF].position);
    std::ranges::sort(points, {}, [](Vec2 p) { return std::pair(p.y, p.x); });
  };
  const auto flatness = [&](size_t i) -> uint64_t { return i < 4 * kPoints ? drawn[i].own_range : 1 << 16; };
  take_first(Pixels::any, kPoints, flatness);
  take_first(Pixels::flat, 4 * kPoints, flatness);
  take_first(Pixels::edges, kDrawn, [&](size_t i) {
    return static_cast<uint64_t>(0xFFFF - drawn[i].repeating_range) << 17 | flatness(i);
  });
  std::nth_element(keys.begin(), keys.begin() + kPoints / 2, keys.begin() + kPoints);
  edge_range_ = drawn[keys[kPoints / 2] & 0xFFFF].repeating_range;
}

template <class Offset, class Read>
Mismatch Probe::compare(Pixels pixels, Offset offset, Read read) const {
  std::vector<float> squares(kPoints);
  size_t count = 0;
  const std::vector<Vec2>& points = points_[static_cast<int>(pixels)];
  for (size_t i = 0; i < kPoints; ++i) {
    const Vec2 point = points[i];
    Vec2 partner = point + offset(point, false);
    if (i + kReadAhead < kPoints) prefetch(levels_, points[i + kReadAhead] + (partner - point));
    const bool backward = !usable(partner);
    if (backward && !usable(partner = point + offset(point, true))) continue;
    const auto x = static_cast<int>(point.x), y = static_cast<int>(point.y);
    const float difference = static_cast<float>(levels_.row<uint16_t>(y)[x]) - read(x, y, partner, backward);
    squares[count++] = difference * difference;
  }
  squares.resize(count < kPoints / 25 ? 0 : count);
  return Mismatch(std::move(squares));
}

Mismatch Probe::mismatch(Pixels pixels, Vec2 offset) const {
  const Shifted shifted[] = {{levels_, offset}, {levels_, -offset}};
  return compare(
      pixels, [=](Vec2, bool backward) { return backward ? -offset : offset; },
      [&](int x, int y, Vec2, bool backward) { return shifted[backward].at(x, y); });
}

Mismatch Probe::mismatch(Pixels pixels, const LatticeField& field, Steps steps) const {
  if (!field.drifts) return mismatch(pixels, field.offset(steps, {}));
  const Displacement either_way[] = {{field, steps}, {field, -steps}};
  return compare(
      pixels, [&](Vec2 position, bool backward) { return either_way[backward](position); },
      [&](int, int, Vec2 partner, bool) { return Shifted(levels_, partner).at(0, 0); });
}

}  // namespace keen
