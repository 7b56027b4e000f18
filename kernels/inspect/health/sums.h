// What is measured of a whole frame is taken from a fixed scatter of short runs of pixels.
#pragma once

#include "kernels/inspect/base/tuning.h"
#include "kernels/inspect/predict/stages.h"
#include "kernels/inspect/score/bank/bank.h"
#include "kernels/inspect/score/pitch/compare.h"
#include "kernels/support/team.h"

namespace keen {

/// With this many, a median errs by under 1%.
inline constexpr int kSampledRuns = 512;
inline constexpr int kRunWidth = 64, kRunSamples = 32;

/// The part of a frame that is inspected.
struct SampledRuns {
  Plane levels;
  Plane weights;  ///< may have no pixels

  /// Runs go evenly down the frame, and across it by the golden ratio. Some always keep clear of its sides.
  KEEN_HD Rect run(int run_index) const {
    const int width = std::min(int{kRunWidth}, (levels.width + 1) / 2);
    const auto x = static_cast<int>(int64_t{run_index * 40503 & 0xFFFF} * (levels.width - width + 1) >> 16);
    return {x, (2 * run_index + 1) * levels.height / (2 * kSampledRuns), width, 1};
  }
  KEEN_HD bool is_judged(const Rect& run) const {
    return !weights.data ||
           (level_at(weights, run.x, run.y) != 0 && level_at(weights, run.x + run.width / 2, run.y) != 0 &&
            level_at(weights, run.right() - 1, run.y) != 0);
  }
  /// A saturated hole has no noise, and says nothing of the material's.
  KEEN_HD bool is_telling(const Rect& run) const {
    int changes = 0;
    const int first = level_at(levels, run.x, run.y);
    for (int x = 1; x < run.width; x += 7) changes |= level_at(levels, run.x + x, run.y) ^ first;
    return changes != 0 && is_judged(run);
  }
};

/// Sums over the runs, for the supervisor.
struct HealthSums {
  /// A lattice can be turned or stretched in four ways. Each has the sum of its effect times the mismatch
  /// that is seen, and that of its effect squared.
  static constexpr int kSlips = 4;
  enum {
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

  SampledRuns runs;
  Plane error;
  int outlier = 0;  ///< an error of about three sigmas
  int black = 0, white = kWhite;
  const TilePlan* plans = nullptr;  ///< if cells are compared
  TileGrid tiles;
  HealthSums* sums = nullptr;  ///< start as zeros
  int smooth = 0;              ///< the RMS detail under which a run is smooth
  Plane blue, red;             ///< may have no pixels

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
    if (plans) add_slips<Team>(run, run_index % kNeighbours, part);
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
    const int y = run.y, tile = tiles.index_at(run.x + run.width / 2, y);
    const Neighbour n = plans[tile].neighbours[neighbour];
    const Rect area = tiles.tile(tile);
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

/// For Gaussian noise.
inline constexpr double kSigmaPerSize = 1.2533;

/// Scores are of this.
inline constexpr int kScoreUnit = 32, kMaxScore = 0x3FFFF;

/// From a map's peaks to scores, in one frame.
struct ScoreScale {
  int size = 0;  ///< of the map's samples, in sixteenths; -1 if no run could tell
  int base = 0;
  float gain = 0;

  KEEN_HD int score(int peak) const {
    const float score = product(static_cast<float>(peak - base), gain);
    return score < 0 ? 0 : score > kMaxScore ? kMaxScore : static_cast<int>(score);
  }
};

/// How far limits follow the size of a frame's residual, of 256.
struct NoiseRange {
  int minimum = 256, maximum = 256;

  KEEN_HD int followed(const DetectorMap& layer, int size) const {
    const int usual = layer.usual_size;
    return size < 0 ? usual
                    : std::max(clamped(size, usual * minimum >> 8, usual * maximum >> 8), layer.min_size);
  }
  bool operator==(const NoiseRange&) const = default;
};

/// The typical size of each layer's samples, and the scale that follows.
struct SizeJob {
  SampledRuns runs;
  const DetectorMap* layers = nullptr;
  int count = 0;
  NoiseRange range;
  const Tolerance* tolerance = nullptr;
  ScoreScale* scales = nullptr;

  KEEN_HD int at(int index, int run_index) const {
    const Rect run = runs.run(run_index);
    if (!runs.is_telling(run)) return -1;
    return size_in(layers[index].sized, patch_of(layers[index], run));
  }
  KEEN_HD static Rect patch_of(const DetectorMap& layer, const Rect& run) {
    const int columns = clamped(run.width >> layer.shift_x, 1, kRunSamples);
    const int rows = std::min(kRunSamples / columns, layer.map.height);
    return {run.x >> layer.shift_x, std::min(run.y >> layer.shift_y, layer.map.height - rows), columns, rows};
  }
  /// Cut off at about three sigmas, so that fine faults through most runs do not pass for noise.
  template <class MeanUpTo>
  KEEN_HD static int trimmed(MeanUpTo mean_up_to) {
    return mean_up_to(mean_up_to(INT16_MAX) / 4 + 1);
  }
  KEEN_HD static int size_in(const Plane& map, const Rect& patch) {
    const int left = patch.x, top = patch.y, columns = patch.width, rows = patch.height;
    int sizes[kRunSamples];
    KEEN_UNROLL
    for (int i = 0, x = 0, y = 0; i < kRunSamples; ++i) {
      sizes[i] = y < rows ? magnitude(level_at(map, left + x, top + y)) : 0;
      if (++x == columns) x = 0, ++y;
    }
    return trimmed([&](int maximum) {
      int sum = 0;
      KEEN_UNROLL
      for (const int size : sizes) sum += std::min(size, maximum);
      return 16 * sum / (rows * columns);
    });
  }
  KEEN_HD void take(int index, int median) const {
    const DetectorMap& layer = layers[index];
    // A tolerance takes away most of the noise, but not its peaks.
    const int size =
        NoiseRange{tolerance->radius > 0 ? NoiseRange().minimum : range.minimum, range.maximum}.followed(
            layer, median);
    const int64_t limit = std::max<int64_t>(1, int64_t{layer.limit} * size * 16 / layer.usual_size);
    scales[index] = {median, layer.base_weight * size / 16,
                     static_cast<float>(16 * kScoreAtLimit * kScoreUnit) / static_cast<float>(limit)};
  }
};

/// The light of a frame over that which was taught.
struct LightJob {
  SampledRuns runs;
  Plane squares, taught;
  int* light = nullptr;
  int count = 1;

  KEEN_HD int at(int /*index*/, int run_index) const {
    const Rect run = runs.run(run_index);
    const int x = (run.x + run_index % run.width) / kBackgroundSide, y = run.y / kBackgroundSide;
    const int level = level_at(squares, x, y), usual = level_at(taught, x, y);
    return level < 0 || usual <= 0 ? -1 : std::min(level * ShadeJob::kEven / usual, 8 * ShadeJob::kEven);
  }
  KEEN_HD void take(int /*index*/, int median) const { *light = median < 0 ? ShadeJob::kEven : median; }
};

/// For each of a job's `count`, takes the median over the runs that are not negative; -1 if there is none.
template <class Job>
struct RunMedianKernel {
  static void reference(const Job& job);
  static void simd(const Executor& executor, const Job& job);
  static void cuda(const Executor& executor, const Job& job);
};

template <>
void RunMedianKernel<SizeJob>::simd(const Executor& executor, const SizeJob& job);

/// The light is needed in the middle of a sweep.
struct LightKernel : RunMedianKernel<LightJob> {
  static void simd(Sweep& sweep, const LightJob& job);
};

}  // namespace keen
