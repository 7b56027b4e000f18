#include "kernels/inspect/locate/part/aligner.h"

#include "kernels/inspect/base/halve.h"

namespace keen {
namespace {

using Point = std::array<float, Points::kFigures>;

/// Chooses the points of one octave of the template.
template <class Weight>
class PointChooser {
 public:
  PointChooser(const Plane& plane, int step, Vec2 half, Weight weight_at)
      : plane_(plane), step_(step), half_(half), weight_at_(weight_at) {}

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
    const Vec2 place = Vec2{x + 0.5, y + 0.5} * step_;
    const auto [gx, gy] = slope(x, y);
    const std::array figures{place.x - half_.x,
                             place.y - half_.y,
                             0.5 * gx / step_,
                             0.5 * gy / step_,
                             1.0 * level_at(plane_, x, y),
                             weight_at_(place)};
    if (figures[Points::kWeight] > 0) std::ranges::copy(figures, points.emplace_back().begin());
  }

  Plane plane_;
  int step_;
  Vec2 half_;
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

/// Memory for each octave but the first.
std::vector<WorkPlane> pyramid_for(const Executor& executor, Rect size) {
  std::vector<WorkPlane> pyramid(1);
  while (std::max(size.width, size.height) > kSearchedSide &&
         std::min(size.width, size.height) >= kSearchedSide / 2) {
    size = {0, 0, ceil_div(size.width, 2), ceil_div(size.height, 2)};
    pyramid.emplace_back().shape(executor, size.width, size.height);
  }
  return pyramid;
}

std::vector<Plane> halved(const Executor& executor, const Plane& levels, std::span<const WorkPlane> pyramid) {
  std::vector<Plane> planes{levels};
  Sweep sweep(executor);
  for (const WorkPlane& octave : pyramid.subspan(1)) {
    const MapJob job{
        octave.plane(), planes.back(), planes.size() == 1 ? Derivation::pooled : Derivation::halved,
        true,           true,          kWidestPooling};
    sweep.add<MapKernel>(std::span(&job, 1));
    planes.push_back(job.target);
  }
  sweep.finish();
  return planes;
}

}  // namespace

Landmarks::Landmarks(const Executor& host, const TaughtPart& part, const Image* mask)
    : bounds(part.weights.plane().bounds()), max_strain(part.max_strain) {
  const Samples &picture = part.channels[0], weights = masked(part.weights, mask_plane(mask, bounds.height));
  std::vector<WorkPlane> pyramid = pyramid_for(host, bounds);
  const std::vector<Plane> planes = halved(host, pyramid[0].assign(host, picture.plane()), pyramid);
  const auto weight_at = [&](Vec2 place) {
    const int x = replicate(static_cast<int>(place.x), picture.width),
              y = replicate(static_cast<int>(place.y), picture.height);
    return 1.0 * weights.at(x, y) / kQ15One;
  };
  // The octaves point into it.
  figures.reserve(planes.size() * Points::kFigures * (kMaxPoints + kMaxGridPoints));
  for (const Plane& plane : planes) {
    const int step = 1 << octaves.size();
    const bool coarsest = &plane == &planes.back();
    const Vec2 half{0.5 * bounds.width, 0.5 * bounds.height};
    const PointChooser chooser(plane, step, half, weight_at);
    const Rect inner = plane.bounds().grown(-kRim - 1);
    const Rect area =
        coarsest
            ? inner
            : intersection(inner, Rect{plane.width / 2, plane.height / 2, 0, 0}.grown(kSearchedSide / 2));
    const double radius = 0.5 * std::max({area.width, area.height, 1});
    std::vector<Point> window = chooser.scattered(area), points = chooser.scattered(inner);
    Octave& octave =
        octaves.emplace_back(Octave{.step = static_cast<float>(step),
                                    .half = {static_cast<float>(half.x), static_cast<float>(half.y)},
                                    .window_radius = static_cast<float>(radius * step),
                                    .poses = poses_for(plane, radius, coarsest)});
    for (const Point& point : points) octave.mean += point[Points::kValue];
    octave.mean = std::round(octave.mean / static_cast<float>(std::max<size_t>(points.size(), 1)));
    octave.grid_points = pad(points);
    std::ranges::copy(chooser.edges(inner), std::back_inserter(points));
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
}

void Aligner::install(const Executor& executor, const Landmarks& landmarks) {
  pyramid_ = pyramid_for(executor, landmarks.bounds);
  const float* figures = figures_.assign(executor, landmarks.figures);
  int poses = 0;
  job_.count = 0;
  job_.max_strain = static_cast<float>(landmarks.max_strain);
  for (Octave octave : landmarks.octaves) {
    for (Points* points : {&octave.points, &octave.window})
      points->data = figures + (points->data - landmarks.figures.data());
    poses = std::max(poses, octave.poses.count());
    job_.octaves[job_.count++] = octave;
  }
  job_.scores = scores_.resize(executor, poses);
  job_.starts = starts_.resize(executor, job_.start_count());
}

void Aligner::find(const Executor& executor, const Plane& levels, double tolerance, PartFit* fit) {
  for (int i = 0; const Plane& plane : halved(executor, levels, pyramid_)) job_.octaves[i++].plane = plane;
  job_.tolerance = tolerance;
  job_.fit = fit;
  dispatch<AlignKernel>(executor, job_);
}

}  // namespace keen
