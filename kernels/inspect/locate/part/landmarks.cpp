#include "kernels/inspect/locate/part/landmarks.h"

#include <numeric>

#include "common/numerics.h"
#include "kernels/inspect/locate/part/pyramid.h"

namespace keen {
namespace {

/// The wide search takes no smaller part, in pixels, and no more places. It tells poses apart on the coarsest
/// octave on which the part's radius has so many samples, and starts on the coarsest with the second figure.
constexpr double kMinWideRadius = 7, kMaxWidePlaces = 1 << 20, kJudgingRadius = 40, kStartingRadius = 11;
/// In samples. With none, the one small hole that tells a round part's angle has little say until it fits.
constexpr float kEdgeSlack = 0.3F;
/// A single pixel's weight says little of a larger sample.
constexpr double kMaxWeightedStep = 4;
/// A disc's samples have this norm, so that its products fit in 32 bits.
constexpr double kDiscNorm = 2048;

using Point = std::array<float, Points::kFigures>;

/// Chooses the points of one octave of the template.
template <class Weight>
class PointChooser {
 public:
  PointChooser(const Plane& plane, double step, Vec2 corner, Vec2 centre, Weight weight_at)
      : plane_(plane), step_(step), corner_(corner), centre_(centre), weight_at_(weight_at) {}

  /// Points wander within their squares, or they could all fall on one phase of a pattern.
  std::vector<Point> scattered(const Rect& area) const {
    std::vector<Point> points;
    in_squares(area, kAlignedPoints, [&](const Rect& square, int i) {
      add(points, square.x + (i * 40503 & 0xFFFF) * square.width / 65536,
          square.y + (i * 27146 & 0xFFFF) * square.height / 65536);
    });
    // The squares of a thin area are cut short, and so more.
    const size_t kept =
        std::min<size_t>(points.size(), points.size() > kMaxGridPoints ? kAlignedPoints : kMaxGridPoints);
    for (size_t i = 0; i < kept; ++i) points[i] = points[i * points.size() / kept];
    points.resize(kept);
    return points;
  }

  std::vector<Point> edges(const Rect& area) const {
    std::vector<Point> points;
    in_squares(area, 4 * kAlignedPoints, [&](const Rect& square, int) {
      std::tuple<int, int, int> steepest{-1, 0, 0};
      for (int y = square.y; y < square.bottom(); ++y) {
        for (int x = square.x; x < square.right(); ++x) {
          if (const auto [gx, gy] = slope(x, y); gx * gx + gy * gy > std::get<0>(steepest))
            steepest = {gx * gx + gy * gy, x, y};
        }
      }
      add(points, std::get<1>(steepest), std::get<2>(steepest));
    });
    std::ranges::stable_sort(points, std::greater(), [](const Point& point) {
      const Vec2 gradient{point[Points::kSlopeX], point[Points::kSlopeY]};
      return dot(gradient, gradient) * point[Points::kWeight];
    });
    points.resize(std::min<size_t>(points.size(), kAlignedPoints));
    std::ranges::stable_sort(points, {}, [](const Point& point) { return point[Points::kY]; });
    return points;
  }

 private:
  static void in_squares(const Rect& area, int count, auto visit) {
    if (area.empty()) return;
    const TileGrid grid{static_cast<int>(std::ceil(std::sqrt(1.0 * area.width * area.height / count))),
                        area.width, area.height};
    for (int i = 0; i < grid.count(); ++i) visit(grid.tile(i).moved(area.x, area.y), i);
  }

  std::pair<int, int> slope(int x, int y) const {
    return {level_at(plane_, x + 1, y) - level_at(plane_, x - 1, y),
            level_at(plane_, x, y + 1) - level_at(plane_, x, y - 1)};
  }

  void add(std::vector<Point>& points, int x, int y) const {
    const Vec2 place = corner_ + Vec2{x + 0.5, y + 0.5} * step_;
    const auto [gx, gy] = slope(x, y);
    const std::array figures{place.x - centre_.x, place.y - centre_.y,          0.5 * gx / step_,
                             0.5 * gy / step_,    1.0 * level_at(plane_, x, y), weight_at_(place)};
    if (figures[Points::kWeight] > 0) std::ranges::copy(figures, points.emplace_back().begin());
  }

  Plane plane_;
  double step_;
  Vec2 corner_, centre_;  ///< of the plane, and where places count from, in the picture
  Weight weight_at_;
};

int pad(std::vector<Point>& points) {
  points.resize(round_up<size_t>(points.size(), kPointLanes));
  return static_cast<int>(points.size());
}

PoseGrid poses_for(const Plane& plane, double window_radius, bool coarsest) {
  const auto shifts = [&](int side) {
    return std::min(
        kMaxShifts,
        static_cast<int>(std::ceil(kMaxShift * (coarsest ? side : std::min(side, kSearchedSide)))));
  };
  const double angles = std::ceil(kMaxSine * window_radius);
  return {shifts(plane.width), shifts(plane.height), std::min(kMaxAngles, static_cast<int>(angles)),
          static_cast<float>(kMaxSine / angles)};
}

/// Chooses an octave's points within `area`, and adds them to the figures, which must have room.
void add_points(Octave& octave, const auto& chooser, const Rect& area, std::vector<Point> window,
                std::vector<float>& figures) {
  std::vector<Point> points = chooser.scattered(area);
  for (const Point& point : points) octave.mean += point[Points::kValue];
  octave.mean = std::round(octave.mean / static_cast<float>(std::max<size_t>(points.size(), 1)));
  octave.grid_points = pad(points);
  std::ranges::copy(chooser.edges(area), std::back_inserter(points));
  const auto stored = [&](std::vector<Point>& some) {
    const Points all{figures.data() + figures.size(), pad(some)};
    for (int figure = 0; figure < Points::kFigures; ++figure) {
      for (const Point& point : some)
        figures.push_back(point[figure] - (figure == Points::kValue ? octave.mean : 0));
    }
    return all;
  };
  octave.points = stored(points), octave.window = stored(window);
}

double weight_in(const Samples& weights, Vec2 place) {
  return 1.0 *
         weights.at(replicate(static_cast<int>(place.x), weights.width),
                    replicate(static_cast<int>(place.y), weights.height)) /
         kQ15One;
}

Vec2 half_of(const Rect& box) { return {0.5 * box.width, 0.5 * box.height}; }

/// The slopes of a plain belt are noise. Far from a small part, they would outweigh its edges in the angle.
void flatten_belt(const Octave& octave, const Rect& part_box, std::vector<float>& figures) {
  constexpr float kMinShare = 0.1F;
  const Points points = octave.points;
  const auto slope = [&](int i) {
    return Vec2f{points[Points::kSlopeX][i], points[Points::kSlopeY][i]}.length();
  };
  float steepest = 0;
  for (int i = 0; i < points.count; ++i) steepest = std::max(steepest, slope(i));
  for (int i = 0; i < points.count; ++i) {
    const auto [x, y] = converted<int>(Vec2f{points[Points::kX][i], points[Points::kY][i]} + octave.half);
    if (part_box.contains(x, y) || slope(i) >= kMinShare * steepest) continue;
    for (const auto figure : {Points::kSlopeX, Points::kSlopeY})
      figures[points[figure].items - figures.data() + i] = 0;
  }
}

/// The direction in which the points tell no shift, as along one straight edge.
std::optional<Vec2> open_direction(const Points& points) {
  // Of the squared slopes in the weakest direction, over those in the strongest.
  constexpr double kMinShare = 0.05;
  double xx = 0, xy = 0, yy = 0;
  for (int i = 0; i < points.count; ++i) {
    const double gx = points[Points::kSlopeX][i], gy = points[Points::kSlopeY][i],
                 weight = points[Points::kWeight][i];
    xx += weight * gx * gx, xy += weight * gx * gy, yy += weight * gy * gy;
  }
  const double gap = Vec2{xx - yy, 2 * xy}.length(), weakest = (xx + yy - gap) / 2;
  if (weakest >= kMinShare * (weakest + gap)) return {};
  return (xx > yy ? Vec2{xy, weakest - xx} : Vec2{weakest - yy, xy}).unit();
}

void add_narrow(Landmarks& landmarks, std::span<const Plane> planes, const Samples& weights) {
  AlignJob& job = landmarks.narrow;
  const Vec2 half = half_of(landmarks.bounds);
  for (const Plane& plane : planes) {
    const int step = 1 << job.count;
    const bool coarsest = &plane == &planes.back();
    const PointChooser chooser(plane, step, {}, half, [&](Vec2 place) { return weight_in(weights, place); });
    const Rect inner = plane.bounds().grown(-kRim - 1);
    const Rect area =
        coarsest
            ? inner
            : intersection(inner, Rect{plane.width / 2, plane.height / 2, 0, 0}.grown(kSearchedSide / 2));
    const double radius = 0.5 * std::max({area.width, area.height, 1});
    Octave& octave =
        job.octaves[job.count++] = {.step = static_cast<float>(step),
                                    .half = converted<float>(half),
                                    .corner = converted<float>(half),
                                    .arm = converted<float>(half_of(landmarks.part_box)).length(),
                                    .window_radius = static_cast<float>(radius * step),
                                    .poses = poses_for(plane, radius, coarsest)};
    add_points(octave, chooser, inner, chooser.scattered(area), landmarks.figures);
    flatten_belt(octave, landmarks.part_box, landmarks.figures);
  }
  for (int i = 0; i + 1 < job.count; ++i) {
    if (i > 0 && open_direction(job.octaves[i].points)) continue;
    // The first octave that seems to tell the shift may show only the moire of a finer pattern.
    for (int coarser = std::min(i + 2, job.count - 1); coarser > i; --coarser) {
      if (const auto open = open_direction(job.octaves[coarser].points))
        job.octaves[i].open = converted<float>(*open);
    }
  }
}

/// The part's share of each place, for points of any octave.
class PartWeights {
 public:
  PartWeights(const TaughtPart& part, const Plane& ignored)
      : part_(part),
        ignored_(ignored),
        side_(Outline::side_for(part.weights.plane().bounds())),
        covered_(part.outline.squares.width, part.outline.squares.height,
                 [&](int x, int y) { return part.outline.squares.at(x, y); }) {}

  /// An edge needs a sample or two of the belt beside it.
  double at(Vec2 place, double step) const {
    const int x = static_cast<int>(std::floor(place.x)), y = static_cast<int>(std::floor(place.y));
    if (!part_.weights.plane().bounds().contains(x, y) || (ignored_.data && ignored_.row(y)[x] != 0))
      return 0;
    const Samples& squares = part_.outline.squares;
    if (squares.at(x / side_, y / side_) != 0 && step <= kMaxWeightedStep)
      return weight_in(part_.weights, place);
    const Rect near = Rect{x / side_, y / side_, 1, 1}.grown(static_cast<int>(1.5 * step / side_));
    return covered_.over(intersection(near, squares.plane().bounds())) > 0 ? 1 : 0;
  }

 private:
  const TaughtPart& part_;
  Plane ignored_;
  int side_;
  SummedArea covered_;
};

/// Of the outline, from `centre`. A part that fills the picture has the largest disc that fits in it.
double radius_of(const Outline& outline, const Rect& bounds, Vec2 centre) {
  const int side = Outline::side_for(bounds);
  double radius = 0;
  for (int y = 0; y < outline.squares.height; ++y) {
    for (int x = 0; x < outline.squares.width; ++x) {
      if (outline.squares.at(x, y) != 0)
        radius = std::max(radius, (Vec2{x + 0.5, y + 0.5} * side - centre).length());
    }
  }
  return outline.fills_picture() ? 0.5 * std::min(bounds.width, bounds.height) * kPartRadius / kDiscRadius
                                 : radius;
}

/// The part in each pose. Gives the least variance of their samples.
double add_discs(Landmarks& landmarks, const Octave& coarse, const PartWeights& weights) {
  const Plane& plane = coarse.plane;
  const Vec2 centre = converted<double>(landmarks.wide.wide.centre), half = half_of(landmarks.bounds);
  // What is not the part, such as a rail, stays behind when it moves.
  std::vector<int> belt;
  const auto is_part = [&](Vec2 place) { return weights.at(place + half, 2 * coarse.step) > 0; };
  for (int y = 0; y < plane.height; ++y) {
    for (int x = 0; x < plane.width; ++x) {
      if (!is_part((Vec2{x + 0.5, y + 0.5} - half_of(plane.bounds())) * coarse.step))
        belt.push_back(level_at(plane, x, y));
    }
  }
  const double belt_level = belt.empty() ? coarse.mean : median_of(belt, std::identity());
  const auto level = [&](Vec2 place) {
    if (!is_part(place)) return belt_level;
    const Vec2 at = place * (1.0 / coarse.step) + half_of(plane.bounds()) - Vec2{0.5, 0.5};
    const int x = static_cast<int>(at.x), y = static_cast<int>(at.y);
    const auto row = [&](int own) {
      return level_at(plane, x, own) + (level_at(plane, x + 1, own) - level_at(plane, x, own)) * (at.x - x);
    };
    return row(y) + (row(y + 1) - row(y)) * (at.y - y);
  };
  double min_variance = HUGE_VAL;
  for (const double size : {0.83, 1.0, 1.18}) {
    for (const Vec2 axis : rotations(kDiscAngles)) {
      const AffineMap pose = AffineMap::of({}, axis * size);
      landmarks.disc_poses.push_back(converted<float>(pose));
      std::vector<double> values;
      for (const Vector2<int> place : disc_places())
        values.push_back(level(centre + pose.inverse()(converted<double>(place) * coarse.step)));
      const double mean = std::accumulate(values.begin(), values.end(), 0.0) / kDiscSamples;
      for (double& value : values) value -= mean;
      const double squares = std::inner_product(values.begin(), values.end(), values.begin(), 1e-9);
      min_variance = std::min(min_variance, squares / kDiscSamples);
      for (const double value : values)
        landmarks.discs.push_back(static_cast<int16_t>(std::lround(value * kDiscNorm / std::sqrt(squares))));
    }
  }
  return min_variance;
}

void add_wide(Landmarks& landmarks, const Executor& host, PartPyramid& pyramid, std::span<const Plane> planes,
              const TaughtPart& part, const Plane& ignored) {
  const Rect &bounds = landmarks.bounds, &box = landmarks.part_box;
  const Vec2 half = half_of(bounds), centre = converted<double>(Vector2<int>{box.x, box.y}) + half_of(box);
  const double radius = radius_of(part.outline, bounds, centre), coarse_step = radius / kPartRadius;
  if (radius < kMinWideRadius ||
      1.0 * bounds.width * bounds.height > kMaxWidePlaces * coarse_step * coarse_step)
    return;
  AlignJob& job = landmarks.wide;
  const PartWeights weights(part, ignored);
  const auto add = [&](const Plane& plane, double step, Vec2 own_half) {
    const Vec2 corner = half - own_half;
    const PointChooser chooser(plane, step, corner, centre,
                               [&](Vec2 place) { return weights.at(place, step); });
    const Rect area =
        Rect{static_cast<int>((box.x - corner.x) / step), static_cast<int>((box.y - corner.y) / step),
             shrunk_bounds(box, step).width, shrunk_bounds(box, step).height}
            .grown(2);
    Octave& octave = job.octaves[job.count++] = {.plane = plane,
                                                 .step = static_cast<float>(step),
                                                 .half = converted<float>(own_half),
                                                 .corner = converted<float>(half_of(box)),
                                                 .arm = converted<float>(half_of(box)).length(),
                                                 .window_radius = static_cast<float>(radius)};
    add_points(octave, chooser, intersection(area, plane.bounds().grown(-kRim - 1)), {}, landmarks.figures);
  };
  for (const Plane& plane : planes) {
    const double step = 1 << job.count;
    if (job.count > 0 && radius < kStartingRadius * step) break;
    if (radius >= kJudgingRadius * step) job.wide.judging = job.count;
    add(plane, step, half);
  }
  const Plane& coarse = pyramid.prepare_coarse(host, job.count - 1, static_cast<float>(coarse_step));
  pyramid.build_coarse(host, planes[job.count - 1]);
  add(coarse, coarse_step, half_of(coarse.bounds()) * coarse_step);
  job.wide.centre = converted<float>(centre - half);
  job.wide.min_variance = static_cast<float>(kEmptyContrast * kEmptyContrast *
                                             add_discs(landmarks, job.octaves[job.count - 1], weights));
  job.wide.discs = landmarks.discs.data();
  landmarks.twins = WideKernel::twins(job);
  for (Octave& octave : job.octaves) octave.plane = {};
}

}  // namespace

std::vector<Vector2<int>> disc_places() {
  std::vector<Vector2<int>> places;
  for (int y = -kDiscRadius; y <= kDiscRadius; ++y) {
    for (int x = -kDiscRadius; x <= kDiscRadius; ++x) places.push_back({x, y});
  }
  std::ranges::stable_sort(places, {}, [](Vector2<int> place) { return dot(place, place); });
  places.resize(kDiscSamples);
  return places;
}

Landmarks::Landmarks(const Executor& host, const TaughtPart& part, const Image* mask)
    : bounds(part.weights.plane().bounds()), part_box(part.outline.box(bounds)) {
  const Plane ignored = mask_plane(mask, bounds.height);
  WorkPlane picture;
  PartPyramid pyramid;
  pyramid.prepare(host, bounds);
  const std::vector<Plane> planes = pyramid.build(host, picture.assign(host, part.channels[0].plane()));
  // The octaves point into it.
  figures.reserve((2 * planes.size() + 1) * Points::kFigures * (kMaxPoints + kMaxGridPoints));
  narrow.max_strain = static_cast<float>(part.max_strain);
  if (!part.outline.squares.empty()) add_wide(*this, host, pyramid, planes, part, ignored);
  if (!part.is_loose || wide.count == 0) add_narrow(*this, planes, masked(part.weights, ignored));
  // A recipe with no outline has limits for the poses that no slack gives.
  for (AlignJob* job : {&narrow, &wide}) {
    for (Octave& octave : job->octaves)
      octave.slack = part.outline.squares.empty() ? 0 : kEdgeSlack * octave.step;
  }
}

}  // namespace keen
