#include "kernels/inspect/predict/align.h"

#include <span>

#include "common/numerics.h"
#include "kernels/inspect/bank/bank.h"
#include "kernels/inspect/tuning.h"
#include "kernels/lattice/cubic.h"

namespace keen {
namespace {

using Point = Aligner::Point;

/// The side of the picture that is searched, in samples.
constexpr int kSearchedSide = 64;
/// Of each kind on a level. A thousand edges place a part to a few hundredths of a pixel.
constexpr int kPoints = 1024;
/// The poses that are followed from one level to the next.
constexpr size_t kCandidates = 3;
/// Halving darkens this many samples at the rim.
constexpr int kRim = 2;
/// Under this correlation, a level is searched afresh: the coarser ones may have shown too little.
constexpr double kSureMatch = 0.8;

Vec2 turned(const Pose& pose, Vec2 v) {
  return v * std::sqrt(1 - pose.sine * pose.sine) + v.perpendicular() * pose.sine;
}

struct Candidate {
  Pose pose;
  double match = -1;  ///< the correlation
};

/// One level of a pyramid, addressed in pixels from the frame's centre.
class LevelView {
 public:
  LevelView(const std::vector<Plane>& levels, size_t index)
      : plane(levels[index]), step(1 << index), half{0.5 * levels[0].width, 0.5 * levels[0].height} {}

  Vec2 place_of(int x, int y) const { return Vec2{x + 0.5, y + 0.5} * step - half; }
  Vec2 sample_of(Vec2 place) const { return (place + half) * (1.0 / step) - Vec2{0.5, 0.5}; }
  Rect inner() const { return plane.bounds().grown(-kRim); }
  bool holds(Vec2 p) const {
    return p.x >= kRim && p.y >= kRim && p.x < plane.width - kRim - 1 && p.y < plane.height - kRim - 1;
  }
  double value_at(Vec2 p) const {
    if (step == 1) return interpolate(plane, p);
    const int x = static_cast<int>(p.x), y = static_cast<int>(p.y);
    const auto row = [&](int dy) {
      return level_at(plane, x, y + dy) +
             (level_at(plane, x + 1, y + dy) - level_at(plane, x, y + dy)) * (p.x - x);
    };
    return row(0) + (row(1) - row(0)) * (p.y - y);
  }
  /// How far apart two poses put a corner, in samples.
  double distance(const Pose& a, const Pose& b) const {
    const Affine one(a), other(b);
    double most = 0;
    for (const Vec2 corner : {half, -half, Vec2{half.x, -half.y}, Vec2{-half.x, half.y}})
      most = std::max(most, (one(corner) - other(corner)).length());
    return most / step;
  }
  /// A little past the stated limits, so that a part at them is found.
  bool allows(const Pose& pose) const {
    constexpr double kSlack = 1.2;
    return std::abs(pose.sine) <= kSlack * kMostTurn &&
           std::abs(pose.shift.x) <= 2 * kSlack * kMostShift * half.x &&
           std::abs(pose.shift.y) <= 2 * kSlack * kMostShift * half.y;
  }

  Plane plane;
  int step;
  Vec2 half;
};

/// The weighted straight line from the template's values to the frame's.
class Regression {
 public:
  void add(double x, double y, double weight) {
    weight_ += weight, x_ += weight * x, y_ += weight * y;
    xx_ += weight * x * x, xy_ += weight * x * y, yy_ += weight * y * y;
  }
  double match() const {
    return covariance() > 0 ? covariance() / std::sqrt(spread(xx_, x_) * spread(yy_, y_)) : 0;
  }
  double contrast() const { return weight_ > 0 ? std::sqrt(spread(yy_, y_) / spread(xx_, x_)) : 0; }
  /// In the template's units.
  double error(double x, double y) const { return (y - y_ / weight_) / contrast() - (x - x_ / weight_); }
  double error_variance() const { return 2 * (1 - match()) * spread(xx_, x_) / weight_; }

 private:
  double covariance() const { return weight_ > 0 ? xy_ - x_ * y_ / weight_ : 0; }
  double spread(double squares, double sum) const {
    return std::max(squares - sum * sum / weight_, 0.0) + 0.01 * weight_;
  }

  double weight_ = 0, x_ = 0, y_ = 0, xx_ = 0, xy_ = 0, yy_ = 0;
};

/// The frame's values at the points that a pose leaves inside it.
struct Sighting {
  std::vector<std::pair<const Point*, double>> values;
  Regression line;

  Sighting(const LevelView& view, std::span<const Point> points, const Pose& pose, double radius = HUGE_VAL) {
    values.reserve(points.size());
    const Affine move(pose);
    for (const Point& point : points) {
      const Vec2 p = view.sample_of(move(point.at));
      if (!view.holds(p) || dot(point.at, point.at) > radius * radius) continue;
      line.add(point.value, values.emplace_back(&point, view.value_at(p)).second, point.weight);
    }
  }
};

/// The normal equations for a change of pose: two shifts, the turn and three stretches. All but the shifts
/// count as pixels at the end of an arm.
class PoseStep {
 public:
  explicit PoseStep(double arm) : arm_(arm) {}

  void add(const Point& point, double error, double weight) {
    const Vec2 g = point.gradient, at = point.at * (1 / arm_);
    const Terms slopes{g.x, g.y, cross(at, g), g.x * at.x, g.y * at.y, g.x * at.y + g.y * at.x};
    for (size_t i = 0; i < kTerms; ++i) {
      for (size_t j = 0; j < kTerms; ++j) matrix_[i][j] += weight * slopes[i] * slopes[j];
      pull_[i] -= weight * slopes[i] * error;
    }
  }

  Pose taken_from(const Pose& pose, double most_stretch) {
    // Stripes say nothing of a shift along them.
    const double damping = 1e-3 * (matrix_[0][0] + matrix_[1][1]) + 1e-9;
    for (size_t i = 0; i < kTerms; ++i) matrix_[i][i] += damping;
    Pose next = pose;
    // A stretch that would pass its limit is held there, and the rest is solved again.
    for (int round = 0; round < 2; ++round) {
      const Terms step = solve(matrix_, pull_);
      next = {pose.shift + turned(pose, {step[0], step[1]}), pose.sine + step[2] / arm_};
      for (size_t i = 0; i < next.stretch.size(); ++i) {
        const double wanted = pose.stretch[i] + step[3 + i] / arm_;
        next.stretch[i] = std::clamp(wanted, -most_stretch, most_stretch);
        if (next.stretch[i] == wanted) continue;
        matrix_[3 + i][3 + i] = 1e9 * damping;
        pull_[3 + i] = matrix_[3 + i][3 + i] * (next.stretch[i] - pose.stretch[i]) * arm_;
      }
    }
    return next;
  }

 private:
  static constexpr size_t kTerms = 6;
  using Terms = std::array<double, kTerms>;

  double arm_;
  std::array<Terms, kTerms> matrix_{};
  Terms pull_{};
};

/// Gauss-Newton steps, with Cauchy's weights so that defects have little say.
Candidate refined(const LevelView& view, std::span<const Point> points, Pose pose, double most_stretch,
                  double radius = HUGE_VAL) {
  constexpr int kMostSteps = 8;
  double match = 0;
  for (int round = 0; round < kMostSteps; ++round) {
    const Sighting seen(view, points, pose, radius);
    if ((match = seen.line.match()) <= 0) break;
    const double scale = 4 * seen.line.error_variance();
    PoseStep step(std::min(radius, view.half.length()));
    for (const auto& [point, value] : seen.values) {
      const double error = seen.line.error(point->value, value);
      step.add(*point, error, point->weight / (1 + error * error / scale));
    }
    const Pose next = step.taken_from(pose, most_stretch);
    if (!view.allows(next)) return {};
    if (view.distance(std::exchange(pose, next), next) < (view.step == 1 ? 0.02 : 0.05)) break;
  }
  return {pose, match};
}

/// The best few of all whole shifts and turns, as far as the window tells. Near ones win a tie.
std::vector<Candidate> searched(const LevelView& view, const Aligner::Level& level, bool coarsest) {
  const auto most = [&](int side) {
    return static_cast<int>(std::ceil(kMostShift * (coarsest ? side : std::min(side, kSearchedSide))));
  };
  const int most_x = most(view.plane.width), most_y = most(view.plane.height);
  const int turns = static_cast<int>(std::ceil(kMostTurn * level.window_radius / view.step));
  const Rect inner = view.inner();
  std::vector<Candidate> all;
  std::vector<std::pair<int, int>> samples(level.window.size());
  for (int turn = -turns; turn <= turns; ++turn) {
    const Pose pose{{}, kMostTurn * turn / std::max(turns, 1)};
    std::ranges::transform(level.window, samples.begin(), [&](const Point& point) {
      const Vec2 p = view.sample_of(turned(pose, point.at)).rounded();
      return std::pair(static_cast<int>(p.x), static_cast<int>(p.y));
    });
    for (int dy = -most_y; dy <= most_y; ++dy) {
      for (int dx = -most_x; dx <= most_x; ++dx) {
        Regression line;
        for (size_t i = 0; i < samples.size(); ++i) {
          const int x = samples[i].first + dx, y = samples[i].second + dy;
          if (inner.contains(x, y))
            line.add(level.window[i].value, level_at(view.plane, x, y), level.window[i].weight);
        }
        all.push_back({{Vec2{1.0 * dx, 1.0 * dy} * view.step, pose.sine},
                       line.match() - 0.002 * (std::abs(dx) + std::abs(dy))});
      }
    }
  }
  std::vector<Candidate> best;
  while (best.size() < kCandidates && !all.empty()) {
    const Pose pose = std::ranges::max(all, {}, &Candidate::match).pose;
    std::erase_if(all,
                  [&](const Candidate& c) { return (c.pose.shift - pose.shift).length() < 2.5 * view.step; });
    // The turn is known only as well as the window shows it, so the points are taken in ever wider circles.
    Candidate candidate = refined(view, level.window, pose, 0);
    for (double radius = 2 * level.window_radius; radius < view.half.length() && candidate.match > 0;
         radius *= 2)
      candidate = refined(view, level.points, candidate.pose, 0, radius);
    best.push_back(candidate);
  }
  return best;
}

/// Refines the candidates, and keeps those that differ and match about as well as the best.
void narrow_down(const LevelView& view, const Aligner::Level& level, double most_stretch,
                 std::vector<Candidate>& candidates) {
  for (Candidate& candidate : candidates)
    candidate = refined(view, level.points, candidate.pose, most_stretch);
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::match);
  std::vector<Candidate> kept;
  for (const Candidate& c : candidates) {
    const bool known = std::ranges::any_of(
        kept, [&](const Candidate& other) { return view.distance(c.pose, other.pose) < 1; });
    if (!known && kept.size() <= kCandidates && 1 - c.match < 2 * (1 - candidates[0].match) + 0.01)
      kept.push_back(c);
  }
  candidates = kept;
}

template <class Weight>
Aligner::Level points_of(const LevelView& view, bool coarsest, Weight weight_at) {
  const Rect inner = view.inner().grown(-1);
  const auto slope = [&](int x, int y) {
    return Vec2{1.0 * level_at(view.plane, x + 1, y) - level_at(view.plane, x - 1, y),
                1.0 * level_at(view.plane, x, y + 1) - level_at(view.plane, x, y - 1)};
  };
  const auto add = [&](std::vector<Point>& points, int x, int y) {
    const Vec2 place = view.place_of(x, y);
    if (const double weight = weight_at(place + view.half); weight > 0)
      points.push_back({place, slope(x, y) * (0.5 / view.step), 1.0 * level_at(view.plane, x, y), weight});
  };
  const auto in_squares = [](const Rect& area, int count, auto visit) {
    if (area.empty()) return;
    const TileGrid grid{static_cast<int>(std::ceil(std::sqrt(1.0 * area.width * area.height / count))),
                        area.width, area.height};
    for (int i = 0; i < grid.count(); ++i) visit(grid.tile(i).moved(area.x, area.y), i);
  };
  // Points wander within their squares, or they could all fall on one phase of a pattern.
  const auto scatter = [&](std::vector<Point>& points, const Rect& area, int count) {
    in_squares(area, count, [&](const Rect& square, int i) {
      add(points, square.x + (i * 40503 & 0xFFFF) * square.width / 65536,
          square.y + (i * 27146 & 0xFFFF) * square.height / 65536);
    });
  };

  Aligner::Level level;
  const Rect middle = Rect{view.plane.width / 2, view.plane.height / 2, 0, 0}.grown(kSearchedSide / 2);
  const Rect window = coarsest ? inner : intersection(inner, middle);
  scatter(level.window, window, kPoints);
  level.window_radius = 0.5 * view.step * std::max({window.width, window.height, 1});
  scatter(level.points, inner, kPoints);
  level.grid_points = level.points.size();

  std::vector<Point> edges;
  in_squares(inner, 4 * kPoints, [&](const Rect& square, int) {
    std::tuple<double, int, int> steepest{-1, 0, 0};
    for (int y = square.y; y < square.bottom(); ++y) {
      for (int x = square.x; x < square.right(); ++x) {
        if (const Vec2 g = slope(x, y); dot(g, g) > std::get<0>(steepest)) steepest = {dot(g, g), x, y};
      }
    }
    add(edges, std::get<1>(steepest), std::get<2>(steepest));
  });
  std::ranges::stable_sort(edges, std::greater(), [](const Point& point) {
    return dot(point.gradient, point.gradient) * point.weight;
  });
  edges.resize(std::min<size_t>(edges.size(), kPoints));
  level.points.insert(level.points.end(), edges.begin(), edges.end());
  return level;
}

/// The light and the scatter of edges, once the pose is known.
void measure(const LevelView& view, const Aligner::Level& level, Alignment& alignment) {
  const std::span points(level.points);
  Sighting grid(view, points.first(level.grid_points), alignment.pose),
      edges(view, points.subspan(level.grid_points), alignment.pose);
  if (grid.values.empty() || edges.values.empty()) return;
  const double usual = median_of(grid.values, [](const auto& seen) { return seen.first->value; });
  // Dark pixels say little of the light.
  auto lit = grid.values;
  std::erase_if(lit, [&](const auto& seen) { return seen.first->value < std::max(usual / 2, 1.0); });
  if (!lit.empty())
    alignment.gain = median_of(lit, [](const auto& seen) { return seen.second / seen.first->value; });

  const auto error = [&](const auto& seen) {
    return std::abs(seen.second - alignment.gain * seen.first->value);
  };
  const double noise = median_of(grid.values, error) / 0.6745, most = quantile_of(edges.values, 0.98, error);
  double errors = 0, slopes = 1e-9;
  for (const auto& seen : edges.values) {
    errors += std::pow(std::min(error(seen), most), 2) - noise * noise;
    slopes += dot(seen.first->gradient, seen.first->gradient) * alignment.gain * alignment.gain;
  }
  alignment.edge_scatter = std::sqrt(std::max(errors, 0.0) / slopes);
}

}  // namespace

Affine::Affine(const Pose& pose)
    : across(turned(pose, {1 + pose.stretch[0], pose.stretch[2]})),
      down(turned(pose, {pose.stretch[2], 1 + pose.stretch[1]})),
      shift(pose.shift) {}

Affine Affine::inverse() const {
  const double scale = 1 / cross(across, down);
  Affine back(Vec2{down.y, -across.y} * scale, Vec2{-down.x, across.x} * scale, {});
  back.shift = -back(shift);
  return back;
}

WarpJob warp_job(const Affine& move, const Plane& source, const Plane& weights) {
  const Vec2 centre{0.5 * (source.width - 1), 0.5 * (source.height - 1)}, first = centre + move(-centre);
  const auto fixed = [](double value, int bits) {
    return static_cast<int>(std::lround(std::ldexp(value, bits)));
  };
  return {{},
          {},
          source,
          weights,
          fixed(first.x, 8),
          fixed(first.y, 8),
          fixed(move.across.x, 24),
          fixed(move.across.y, 24),
          fixed(move.down.x, 24),
          fixed(move.down.y, 24)};
}

void HalvedLevels::build(const Executor& executor, const Plane& levels) {
  levels_ = {levels};
  for (Plane last = levels; std::max(last.width, last.height) > kSearchedSide &&
                            std::min(last.width, last.height) >= kSearchedSide / 2;
       last = levels_.back()) {
    halved_.resize(std::max(halved_.size(), levels_.size()));
    const MapJob job{
        halved_[levels_.size() - 1].shape(executor, ceil_div(last.width, 2), ceil_div(last.height, 2)),
        last,
        levels_.size() == 1 ? Derivation::pooled : Derivation::halved,
        true,
        true,
        fraction_of(1.0 * kMostPooled / kWhite)};
    run_alone<MapKernel>(executor, std::span(&job, 1));
    levels_.push_back(job.target);
  }
  if (!executor.on_gpu()) return;
  downloaded_.clear();
  for (Plane& level : levels_) level = downloaded_.emplace_back(executor, level).plane();
}

Aligner::Aligner(const Executor& executor, const Samples& picture, const Samples& weights,
                 const Plane& ignored) {
  WorkPlane placed;
  pyramid_.build(executor, placed.assign(executor, picture.plane()));
  const auto weight_at = [&](Vec2 place) {
    const int x = replicate(static_cast<int>(place.x), picture.width),
              y = replicate(static_cast<int>(place.y), picture.height);
    return ignored.data && ignored.sample(x, y) != 0 ? 0 : 1.0 * weights.at(x, y) / kWhole;
  };
  const std::vector<Plane>& planes = pyramid_.levels();
  for (size_t i = 0; i < planes.size(); ++i)
    levels_.push_back(points_of(LevelView(planes, i), i + 1 == planes.size(), weight_at));
}

Alignment Aligner::find(const Executor& executor, const Plane& levels, double most_stretch) {
  pyramid_.build(executor, levels);
  const std::vector<Plane>& planes = pyramid_.levels();
  std::vector<Candidate> candidates;
  for (size_t i = planes.size(); i-- > 0;) {
    const LevelView view(planes, i);
    const bool coarsest = i + 1 == planes.size();
    // A fine pattern matches in many places, and the light alone may have led the coarser levels to a far
    // one.
    candidates.emplace_back();
    narrow_down(view, levels_[i], most_stretch, candidates);
    if (!coarsest && candidates[0].match >= kSureMatch) continue;
    std::ranges::copy(searched(view, levels_[i], coarsest), std::back_inserter(candidates));
    narrow_down(view, levels_[i], most_stretch, candidates);
  }

  // Every level has a say in the choice, since the finest may show little but noise.
  const LevelView finest(planes, 0);
  std::ranges::stable_sort(candidates, {}, [&](const Candidate& c) { return finest.distance(c.pose, {}); });
  Candidate chosen;
  double least_cost = HUGE_VAL;
  for (const Candidate& candidate : candidates) {
    double cost = 0, match = 0;
    for (size_t i = 0; i < planes.size(); ++i) {
      const double own = Sighting(LevelView(planes, i), levels_[i].points, candidate.pose).line.match();
      cost += std::log(1.002 - own) / static_cast<double>(planes.size());
      match = std::max(match, own);
    }
    if (cost < least_cost - std::log(kEqualMatch)) least_cost = cost, chosen = {candidate.pose, match};
  }
  if (chosen.match < kLeastMatch) {
    const size_t level = std::min<size_t>(1, planes.size() - 1);
    return {.found = false,
            .empty = Sighting(LevelView(planes, level), levels_[level].points, {}).line.contrast() <
                     kEmptyContrast};
  }
  Alignment alignment{chosen.pose};
  measure(finest, levels_[0], alignment);
  return alignment;
}

}  // namespace keen
