// What is measured of a whole frame is taken from a fixed scatter of short runs of pixels.
#pragma once

#include "kernels/inspect/bank/bank.h"
#include "kernels/inspect/pitch/compare.h"
#include "kernels/inspect/predict/stages.h"
#include "kernels/inspect/tuning.h"
#include "kernels/support/team.h"

namespace keen {

/// With this many, a median errs by under 1%.
inline constexpr int kSites = 512;
inline constexpr int kSiteWidth = 64, kSiteSamples = 32;

/// The part of a frame that is inspected.
struct Sites {
  Plane levels;
  Plane weights;  ///< may have no pixels

  /// Sites go evenly down the frame, and across it by the golden ratio. Some always keep clear of its sides.
  KEEN_HD Rect run(int site) const {
    const int width = std::min(int{kSiteWidth}, (levels.width + 1) / 2);
    const auto x = static_cast<int>(int64_t{site * 40503 & 0xFFFF} * (levels.width - width + 1) >> 16);
    return {x, (2 * site + 1) * levels.height / (2 * kSites), width, 1};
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

/// Sums over the sites, for the supervisor.
struct SiteSums {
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
    kBald,
    kBlue,
    kRed,
    kCompared,
    kSlip,
    kSlipSquares = kSlip + kSlips,
    kCount = kSlipSquares + kSlips
  };
  unsigned long long of[kCount];
};

struct SiteSumJob {
  /// Detail is the difference between pixels this far apart.
  static constexpr int kStride = 2;

  Sites sites;
  Plane error;
  int outlier = 0;  ///< an error of about three sigmas
  int black = 0, white = kWhite;
  const TilePlan* plans = nullptr;  ///< if cells are compared
  TileGrid tiles;
  SiteSums* sums = nullptr;  ///< start as zeros
  int bald = 0;              ///< the RMS detail under which a run is bald
  Plane blue, red;           ///< may have no pixels

  /// One thread's share of a site. Defects add nothing to the detail.
  template <class Team>
  KEEN_HD SiteSums at(int site) const {
    const Rect run = sites.run(site);
    if (!sites.is_judged(run)) return {};
    const int y = run.y, below = y + kStride < sites.levels.height ? y + kStride : std::max(0, y - kStride);
    const int count = std::max(0, run.width - kStride);
    unsigned light = 0, clipped = 0, inliers = 0;
    unsigned long long across = 0, down = 0;
    for (int x = run.x + Team::first(); x < run.right(); x += Team::step()) {
      // The last pixels are passed over, and not left out, so that the loop is whole vectors.
      const int counted = x < run.x + count;
      const int level = level_at(sites.levels, x, y);
      const int dx = level_at(sites.levels, x + kStride, y) - level,
                dy = level_at(sites.levels, x, below) - level;
      const int beside = magnitude(level_at(error, x + kStride, y)),
                under = magnitude(level_at(error, x, below));
      const int inlier =
          counted & (std::max(std::max(beside, under), magnitude(level_at(error, x, y))) <= outlier);
      light += counted * std::max(0, level - black),
          clipped += counted & ((level <= black) | (level >= white));
      inliers += inlier, across += static_cast<unsigned>(inlier * dx * dx),
          down += static_cast<unsigned>(inlier * dy * dy);
    }
    SiteSums part{
        {static_cast<unsigned>(Team::first() == 0 ? count : 0), light, clipped, inliers, across, down}};
    add_traits<Team>(run, Team::sum(inliers), Team::sum(across + down), part);
    if (plans) add_slips<Team>(run, site % kNeighbours, part);
    return part;
  }

  /// Moments are about the run's own mean, so that shading adds little, and in grey levels, so that cubes
  /// fit.
  template <class Team>
  KEEN_HD void add_traits(const Rect& run, unsigned inliers, unsigned long long detail,
                          SiteSums& part) const {
    const auto over_run = [&](auto term) {
      int sum = 0;
      for (int x = run.x + Team::first(); x < run.right(); x += Team::step()) sum += term(x);
      return Team::sum(sum);
    };
    const auto total = [&](const Plane& plane) {
      return plane.data ? over_run([&](int x) { return level_at(plane, x, run.y); }) : 0;
    };
    const int mean = total(sites.levels) / run.width;
    const auto deviation = [&](int x) {
      return (level_at(sites.levels, x, run.y) - mean + kLevelsPerGrey / 2) >> (kLevelBits - 8);
    };
    const int squares = over_run([&](int x) { return deviation(x) * deviation(x); });
    const int cubes = over_run([&](int x) { return deviation(x) * deviation(x) * deviation(x); });
    const int blues = total(blue), reds = total(red);
    if (Team::first() != 0) return;
    part.of[SiteSums::kSquares] = squares, part.of[SiteSums::kCubes] = cubes;
    part.of[SiteSums::kBlue] = blues, part.of[SiteSums::kRed] = reds;
    part.of[SiteSums::kRuns] = 1;
    part.of[SiteSums::kBald] =
        2 * static_cast<int>(inliers) > run.width && detail < 2ULL * inliers * bald * bald;
  }

  /// Opposed neighbours make up for each other's slip, except at the rim, so the error hardly shows it. Each
  /// by itself does: it differs by the slope times its distance. One row of the run's middle tile is taken.
  template <class Team>
  KEEN_HD void add_slips(const Rect& run, int neighbour, SiteSums& part) const {
    const Plane levels = sites.levels;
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
    for (int i = 0; i < SiteSums::kSlips; ++i) {
      const int distance = i % 2 == 0 ? n.dx : n.dy;
      part.of[SiteSums::kSlip + i] = with[i / 2] * distance / kLevelsPerGrey;
      part.of[SiteSums::kSlipSquares + i] =
          squares[i / 2] * distance / kLevelsPerGrey * distance / kLevelsPerGrey;
    }
    part.of[SiteSums::kCompared] = area.width;
  }
};

struct SiteSumKernel {
  static void reference(const SiteSumJob& job);
  static void simd(const Executor& executor, const SiteSumJob& job);
  static void cuda(const Executor& executor, const SiteSumJob& job);
};

/// For Gaussian noise.
inline constexpr double kSigmaPerSize = 1.2533;

/// Scores are of this.
inline constexpr int kScoreUnit = 32, kMostScore = 0x3FFFF;

/// From a map's peaks to scores, in one frame.
struct ScoreScale {
  int size = 0;  ///< of the map's samples, in sixteenths; -1 if no site could tell
  int base = 0;
  float gain = 0;

  KEEN_HD int score(int peak) const {
    const float score = product(static_cast<float>(peak - base), gain);
    return score < 0 ? 0 : score > kMostScore ? kMostScore : static_cast<int>(score);
  }
};

/// How far limits follow the size of a frame's residual, of 256.
struct NoiseRange {
  int least = 256, most = 256;

  KEEN_HD int followed(const Scan& scan, int size) const {
    const int usual = scan.usual_size;
    return size < 0 ? usual : std::max(clamped(size, usual * least >> 8, usual * most >> 8), scan.least_size);
  }
  bool operator==(const NoiseRange&) const = default;
};

/// The typical size of each scan's samples, and the scale that follows.
struct SizeJob {
  Sites sites;
  const Scan* scans = nullptr;
  int count = 0;
  NoiseRange range;
  const Tolerance* tolerance = nullptr;
  ScoreScale* scales = nullptr;

  KEEN_HD int at(int index, int site) const {
    const Rect run = sites.run(site);
    if (!sites.is_telling(run)) return -1;
    return size_in(scans[index].sized, patch_of(scans[index], run));
  }
  KEEN_HD static Rect patch_of(const Scan& scan, const Rect& run) {
    const int columns = clamped(run.width >> scan.shift_x, 1, kSiteSamples);
    const int rows = std::min(kSiteSamples / columns, scan.map.height);
    return {run.x >> scan.shift_x, std::min(run.y >> scan.shift_y, scan.map.height - rows), columns, rows};
  }
  /// Cut off at about three sigmas, so that fine faults through most sites do not pass for noise.
  template <class MeanUpTo>
  KEEN_HD static int trimmed(MeanUpTo mean_up_to) {
    return mean_up_to(mean_up_to(INT16_MAX) / 4 + 1);
  }
  KEEN_HD static int size_in(const Plane& map, const Rect& patch) {
    const int left = patch.x, top = patch.y, columns = patch.width, rows = patch.height;
    int sizes[kSiteSamples];
    KEEN_UNROLL
    for (int i = 0, x = 0, y = 0; i < kSiteSamples; ++i) {
      sizes[i] = y < rows ? magnitude(level_at(map, left + x, top + y)) : 0;
      if (++x == columns) x = 0, ++y;
    }
    return trimmed([&](int most) {
      int sum = 0;
      KEEN_UNROLL
      for (const int size : sizes) sum += std::min(size, most);
      return 16 * sum / (rows * columns);
    });
  }
  KEEN_HD void take(int index, int median) const {
    const Scan& scan = scans[index];
    // A tolerance takes away most of the noise, but not its peaks.
    const int size = NoiseRange{tolerance->reach > 0 ? NoiseRange().least : range.least, range.most}.followed(
        scan, median);
    const int64_t limit = std::max<int64_t>(1, int64_t{scan.limit} * size * 16 / scan.usual_size);
    scales[index] = {median, scan.base_weight * size / 16,
                     static_cast<float>(16 * kScoreAtLimit * kScoreUnit) / static_cast<float>(limit)};
  }
};

/// The light of a frame over that which was taught.
struct LightJob {
  Sites sites;
  Plane squares, taught;
  int* light = nullptr;
  int count = 1;

  KEEN_HD int at(int /*index*/, int site) const {
    const Rect run = sites.run(site);
    const int x = (run.x + site % run.width) / kBackgroundSide, y = run.y / kBackgroundSide;
    const int level = level_at(squares, x, y), usual = level_at(taught, x, y);
    return level < 0 || usual <= 0 ? -1 : std::min(level * ShadeJob::kEven / usual, 8 * ShadeJob::kEven);
  }
  KEEN_HD void take(int /*index*/, int median) const { *light = median < 0 ? ShadeJob::kEven : median; }
};

/// For each of a job's `count`, takes the median over the sites that are not negative; -1 if there is none.
template <class Job>
struct SiteMedianKernel {
  static void reference(const Job& job);
  static void simd(const Executor& executor, const Job& job);
  static void cuda(const Executor& executor, const Job& job);
};

template <>
void SiteMedianKernel<SizeJob>::simd(const Executor& executor, const SizeJob& job);

/// The light is needed in the middle of a sweep.
struct LightKernel : SiteMedianKernel<LightJob> {
  static void simd(Sweep& sweep, const LightJob& job);
};

}  // namespace keen
