// Measures a frame's light, detail and traits, as sums over the sampled runs.
#pragma once

#include "kernels/inspect/base/picture.h"
#include "kernels/inspect/base/residual.h"
#include "kernels/inspect/base/runs.h"
#include "kernels/inspect/health/condition.h"
#include "kernels/support/team.h"

namespace keen {

struct HealthSums {
  /// A lattice can be rotated or strained in four ways. Each has the sum of its effect times the mismatch
  /// that is seen, and that of its effect squared.
  static constexpr int kSlips = 4;
  enum Index {
    kPixels,
    kLight,
    kClipped,
    kInliers,
    kAcross,
    kDown,
    kSquares,
    kCubes,
    kRuns,
    kSmooth,
    kBlue,
    kRed,
    kCompared,
    kSlip,
    kSlipSquares = kSlip + kSlips,
    kCount = kSlipSquares + kSlips
  };
  unsigned long long of[kCount];
};

struct HealthJob {
  /// Detail is the difference between pixels this far apart.
  static constexpr int kStride = 2;

  /// `area` is the part of the picture that the residual is of.
  HealthJob(const Picture& picture, const Rect& area, const Residual& residual, HealthSums* totals,
            const WarpMap* to_frame = nullptr);
  /// From the finished sums and the residual's mean size, in sixteenths of a level. It lacks the width.
  Condition condition(const HealthSums& totals, int noise_size) const;

  SampledRuns runs;
  Plane error;
  int outlier;  ///< an error of about three sigmas
  int smooth;   ///< the RMS detail under which a run is smooth
  int black, white;
  TilePlans plans;
  Plane blue, red;   ///< may have no pixels
  HealthSums* sums;  ///< start as zeros

  /// One thread's share of a run. Defects add nothing to the detail.
  template <class Team>
  KEEN_HD HealthSums at(int run_index) const {
    const Rect run = runs.run(run_index);
    if (!runs.is_judged(run)) return {};
    const int y = run.y, below = y + kStride < runs.levels.height ? y + kStride : std::max(0, y - kStride);
    const int count = std::max(0, run.width - kStride);
    unsigned light = 0, clipped = 0, inliers = 0;
    unsigned long long across = 0, down = 0;
    for (int x = run.x + Team::first(); x < run.right(); x += Team::step()) {
      // The last pixels are passed over, and not left out, so that the loop is whole vectors.
      const int counted = x < run.x + count;
      const int level = level_at(runs.levels, x, y);
      const int dx = level_at(runs.levels, x + kStride, y) - level,
                dy = level_at(runs.levels, x, below) - level;
      const int beside = magnitude(level_at(error, x + kStride, y)),
                under = magnitude(level_at(error, x, below));
      const int inlier =
          counted & (std::max(std::max(beside, under), magnitude(level_at(error, x, y))) <= outlier);
      light += counted * std::max(0, level - black),
          clipped += counted & ((level <= black) | (level >= white));
      inliers += inlier, across += static_cast<unsigned>(inlier * dx * dx),
          down += static_cast<unsigned>(inlier * dy * dy);
    }
    HealthSums part{
        {static_cast<unsigned>(Team::first() == 0 ? count : 0), light, clipped, inliers, across, down}};
    add_traits<Team>(run, Team::sum(inliers), Team::sum(across + down), part);
    if (plans.tiles) add_slips<Team>(run, run_index % kNeighbours, part);
    return part;
  }

  /// Moments are about the run's own mean, so that shading adds little, and in grey levels, so that cubes
  /// fit.
  template <class Team>
  KEEN_HD void add_traits(const Rect& run, unsigned inliers, unsigned long long detail,
                          HealthSums& part) const {
    const auto over_run = [&](auto term) {
      int sum = 0;
      for (int x = run.x + Team::first(); x < run.right(); x += Team::step()) sum += term(x);
      return Team::sum(sum);
    };
    const auto total = [&](const Plane& plane) {
      return plane.data ? over_run([&](int x) { return level_at(plane, x, run.y); }) : 0;
    };
    const int mean = total(runs.levels) / run.width;
    const auto deviation = [&](int x) {
      return (level_at(runs.levels, x, run.y) - mean + kLevelsPerGrey / 2) >> (kLevelBits - 8);
    };
    const int squares = over_run([&](int x) { return deviation(x) * deviation(x); });
    const int cubes = over_run([&](int x) { return deviation(x) * deviation(x) * deviation(x); });
    const int blues = total(blue), reds = total(red);
    if (Team::first() != 0) return;
    part.of[HealthSums::kSquares] = squares, part.of[HealthSums::kCubes] = cubes;
    part.of[HealthSums::kBlue] = blues, part.of[HealthSums::kRed] = reds;
    part.of[HealthSums::kRuns] = 1;
    part.of[HealthSums::kSmooth] =
        2 * static_cast<int>(inliers) > run.width && detail < 2ULL * inliers * smooth * smooth;
  }

  /// Opposed neighbours make up for each other's slip, except at the rim, so the error hardly shows it. Each
  /// by itself does: it differs by the slope times its distance. One row of the run's middle tile is taken.
  template <class Team>
  KEEN_HD void add_slips(const Rect& run, int neighbour, HealthSums& part) const {
    const Plane levels = runs.levels;
    const int y = run.y, tile = plans.grid.index_at(run.x + run.width / 2, y);
    const Neighbour n = plans.tiles[tile].neighbours[neighbour];
    const Rect area = plans.grid.tile(tile);
    int64_t with_x = 0, with_y = 0, squares_x = 0, squares_y = 0;
    for (int x = area.x + Team::first(); x < area.right(); x += Team::step()) {
      const int mismatch =
          clamped(level_at(levels, x, y) - 2 * interpolated(levels, x, y, n), -outlier, outlier);
      const int slope_x = level_at(levels, x + 1, y) - level_at(levels, x - 1, y),
                slope_y = level_at(levels, x, y + 1) - level_at(levels, x, y - 1);
      with_x += int{slope_x * mismatch}, squares_x += int{slope_x * slope_x};
      with_y += int{slope_y * mismatch}, squares_y += int{slope_y * slope_y};
    }
    const int64_t with[] = {Team::sum(with_x), Team::sum(with_y)},
                  squares[] = {Team::sum(squares_x), Team::sum(squares_y)};
    if (Team::first() != 0) return;
    KEEN_UNROLL
    for (int i = 0; i < HealthSums::kSlips; ++i) {
      const int distance = i % 2 == 0 ? n.dx : n.dy;
      part.of[HealthSums::kSlip + i] = with[i / 2] * distance / kLevelsPerGrey;
      part.of[HealthSums::kSlipSquares + i] =
          squares[i / 2] * distance / kLevelsPerGrey * distance / kLevelsPerGrey;
    }
    part.of[HealthSums::kCompared] = area.width;
  }
};

struct HealthKernel {
  static void reference(const HealthJob& job);
  static void simd(const Executor& executor, const HealthJob& job);
  static void cuda(const Executor& executor, const HealthJob& job);
};

}  // namespace keen
