#include "kernels/lattice/probe.h"

#include "common/random.h"

namespace keen {
namespace {

constexpr size_t kPoints = 1000;
constexpr size_t kDrawn = 20 * kPoints;

/// Leaves out the pixel itself, so that choosing pixels by it does not choose their noise.
int range_around(const Plane& levels, Vec2 p) {
  const auto x = static_cast<int>(std::lround(p.x));
  const auto y = static_cast<int>(std::lround(p.y));
  const auto [low, high] =
      std::minmax({replicated_sample(levels, x - 1, y), replicated_sample(levels, x + 1, y),
                   replicated_sample(levels, x, y - 1), replicated_sample(levels, x, y + 1)});
  return high - low;
}

}  // namespace

double noise_gain(Vec2 offset) {
  const auto along = [](double position) {
    double sum = 0;
    for (const double weight : cubic_weights(position - std::floor(position))) sum += weight * weight;
    return sum;
  };
  return along(offset.x) * along(offset.y);
}

double interpolate(const Plane& levels, Vec2 position) {
  const Vec2 corner{std::floor(position.x), std::floor(position.y)};
  const auto across = cubic_weights(position.x - corner.x);
  const auto down = cubic_weights(position.y - corner.y);
  const int left = static_cast<int>(corner.x) - 1;
  const int top = static_cast<int>(corner.y) - 1;
  double value = 0;
  for (int j = 0; j < 4; ++j) {
    double row = 0;
    for (int i = 0; i < 4; ++i) row += across[i] * replicated_sample(levels, left + i, top + j);
    value += down[j] * row;
  }
  return value;
}

bool Probe::usable(Vec2 p) const {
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
  const int cells = 1 + static_cast<int>(8 / std::min(field.a().length(), field.b().length()));
  for (Drawn& point : drawn) {
    for (int tries = 0; tries == 0 || (tries < 100 && !usable(point.position)); ++tries)
      point.position = {1.0 * random.between(0, levels.width - 1),
                        1.0 * random.between(0, levels.height - 1)};
    point.own_range = point.repeating_range = range_around(levels, point.position);
    // An edge of the pattern is there in other cells too; the edge of a defect is not.
    for (const Steps steps : {Steps{cells, cells}, {-cells, -cells}, {cells, -cells}, {-cells, cells}}) {
      const Vec2 partner = point.position + field.offset(steps, point.position);
      if (!usable(partner)) continue;
      point.repeating_range = std::min(point.own_range, range_around(levels, partner));
      break;
    }
  }
  const auto take_first = [&](Pixels pixels) {
    for (size_t i = 0; i < kPoints; ++i) points_[static_cast<int>(pixels)].push_back(drawn[i].position);
  };
  take_first(Pixels::any);
  std::stable_sort(drawn.begin(), drawn.begin() + 4 * kPoints,
                   [](const Drawn& p, const Drawn& q) { return p.own_range < q.own_range; });
  take_first(Pixels::flat);
  std::stable_sort(drawn.begin(), drawn.end(),
                   [](const Drawn& p, const Drawn& q) { return p.repeating_range > q.repeating_range; });
  take_first(Pixels::edges);
  const Drawn& middle = drawn[kPoints / 2];
  edge_range_ = middle.repeating_range;
}

double Probe::mismatch(Pixels pixels, const Offset& offset, Outliers outliers) const {
  std::vector<double> squares;
  squares.reserve(kPoints);
  for (const Vec2 point : points_[static_cast<int>(pixels)]) {
    Vec2 partner = point + offset(point, false);
    if (!usable(partner)) partner = point + offset(point, true);
    if (!usable(partner)) continue;
    const double difference =
        levels_.sample(static_cast<int>(point.x), static_cast<int>(point.y)) - interpolate(levels_, partner);
    squares.push_back(difference * difference);
  }
  if (squares.size() < kPoints / 25) return HUGE_VAL;
  if (outliers == Outliers::dropped) {
    const auto usual = squares.begin() + static_cast<ptrdiff_t>(squares.size() * 70 / 100);
    std::nth_element(squares.begin(), usual, squares.end());
    std::erase_if(squares, [limit = 20 * *usual](double square) { return square > limit; });
  }
  const auto cap = squares.begin() + static_cast<ptrdiff_t>(squares.size() * 96 / 100);
  std::nth_element(squares.begin(), cap, squares.end());
  double sum = 0;
  for (const double square : squares) sum += std::min(square, *cap);
  return sum / static_cast<double>(squares.size());
}

double Probe::mismatch(Pixels pixels, const LatticeField& field, Steps steps, Outliers outliers) const {
  return mismatch(
      pixels, [&](Vec2 position, bool backward) { return field.offset(backward ? -steps : steps, position); },
      outliers);
}

}  // namespace keen
