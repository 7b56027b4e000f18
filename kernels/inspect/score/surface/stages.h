// The stages that measure a surface's background, and take it out.
#pragma once

#include "kernels/inspect/base/runs.h"
#include "kernels/support/stage.h"

namespace keen {

/// The background is known at the middle of squares of this many pixels.
inline constexpr int kBackgroundSide = 16;
inline constexpr int kUnknownLevel = INT16_MIN;

/// The mean of the pixels of each square that have any weight.
struct SquareMeanJob {
  Plane target, levels;
  Plane weights;  ///< may have no pixels

  void describe(RowStage& stage) const { stage.row_bytes *= kBackgroundSide * kBackgroundSide; }
  KEEN_HD static int mean_of(int sum, int count) { return count > 0 ? sum / count : kUnknownLevel; }
  KEEN_HD void at(int column, int row) const {
    int sum = 0, count = 0;
    for (int y = row * kBackgroundSide; y < std::min((row + 1) * kBackgroundSide, levels.height); ++y) {
      for (int x = column * kBackgroundSide; x < std::min((column + 1) * kBackgroundSide, levels.width);
           ++x) {
        if (weights.data && level_at(weights, x, y) == 0) continue;
        sum += level_at(levels, x, y);
        ++count;
      }
    }
    put(target, column, row, mean_of(sum, count));
  }
};

/// The median of five squares in a line, which leaves out a defect and keeps a slope or a step. A square that
/// is unknown takes a neighbour's level.
struct SquareMedianJob {
  Plane target, source;
  int dx = 0, dy = 0;

  void describe(RowStage& stage) const { stage.reads[0] = {source.data, 2 * dy}; }
  KEEN_HD void at(int x, int y) const {
    const auto known = [&](int i, int otherwise) {
      const int level =
          level_at(source, replicate(x + i * dx, source.width), replicate(y + i * dy, source.height));
      return level == kUnknownLevel ? otherwise : level;
    };
    const int own = known(0, known(-1, known(1, kUnknownLevel)));
    const int b = known(-1, own), a = known(-2, b), c = known(1, own), d = known(2, c);
    const int low = std::max(std::min(a, b), std::min(c, d)), high = std::min(std::max(a, b), std::max(c, d));
    put(target, x, y, clamped(own, std::min(low, high), std::max(low, high)));
  }
};

/// Where a pixel lies between two squares. Past the outermost it carries their slope on.
struct Between {
  int first, second;
  int share;  ///< of twice the step from the first to the second

  KEEN_HD Between(int pixel, int squares)
      : first(clamped((pixel + kBackgroundSide / 2) / kBackgroundSide - 1, 0, std::max(0, squares - 2))),
        second(std::min(first + 1, squares - 1)),
        share((2 * (pixel - first * kBackgroundSide) + 1 - kBackgroundSide) * (8192 / kBackgroundSide)) {}
  KEEN_HD int of(int a, int b) const {
    return a == kUnknownLevel || b == kUnknownLevel ? std::max(std::max(a, b), -kWhite)
                                                    : clamped(a + scale(2 * (b - a), share), -kWhite, kWhite);
  }
};

/// The squares, interpolated along each of their rows.
struct BackgroundRowsJob {
  Plane target, squares;

  void describe(RowStage& stage) const { stage.reads[0] = {squares.data}; }
  KEEN_HD void at(int x, int y) const {
    const Between across(x, squares.width);
    put(target, x, y, across.of(level_at(squares, across.first, y), level_at(squares, across.second, y)));
  }
};

/// Each level less its background. Where that is unknown the pixel has no weight.
KEEN_HD int flat_level(int level, int above, int below, int share) {
  const int step = scale(saturated(2 * (below - above)), share);
  return clamped(level - saturated(above + step), -kWhite, kWhite);
}

struct FlattenJob {
  Plane target, levels, background_rows;
  Plane weights;  ///< may have no pixels

  void describe(RowStage& stage) const { stage.reads[0] = {background_rows.data, 1, 1, kBackgroundSide}; }
  KEEN_HD void at(int x, int y) const {
    const Between down(y, background_rows.height);
    const int flat = flat_level(level_at(levels, x, y), level_at(background_rows, x, down.first),
                                level_at(background_rows, x, down.second), down.share);
    put(target, x, y, weights.data ? scale(flat, level_at(weights, x, y)) : flat);
  }
};

/// A prediction may read this many rows above and below a pixel, of the plane that is then blended.
inline constexpr int kPredictionRadius = 2;

/// Weighs the two outputs of a comparison, in place. Pooling averages fine cells out by itself, and there the
/// neighbours only add their noise; so a target that holds the flat level takes in only as much of the error
/// as is trusted.
struct BlendJob {
  Plane target, error, residual;
  Plane weights;            ///< may have no pixels
  int16_t trust = kQ15One;  ///< if whole, the target is the error

  void describe(RowStage& stage) const {
    stage.reads = {{{target.data}, {error.data}, {residual.data, kPredictionRadius}}};
    stage.writes = {{{target.data}, {error.data}, {residual.data}}};
  }
  KEEN_HD void at(int x, int y) const {
    int own = error.row<int16_t>(y)[x];
    if (weights.data) {
      const int weight = level_at(weights, x, y);
      put(residual, x, y, scale(residual.row<int16_t>(y)[x], weight));
      put(error, x, y, own = scale(own, weight));
    }
    if (trust < kQ15One)
      put(target, x, y, scale(own, trust) + scale(target.row<int16_t>(y)[x], kQ15One - trust));
  }
};

/// The background less what it was when taught, under this frame's light.
struct ShadeJob {
  /// Gains of light are of this.
  static constexpr int kEven = 4096;

  Plane target, squares, taught;
  const int* light = nullptr;
  int pooling = kQ15One, maximum = 0;

  void describe(RowStage& stage) const { stage.reads = {{{squares.data}, {light, RowStage::kWholePlane}}}; }
  KEEN_HD void at(int x, int y) const {
    const int level = level_at(squares, x, y), usual = level_at(taught, x, y);
    const int change = clamped(level - usual * *light / kEven, -kWhite, kWhite);
    put(target, x, y,
        level == kUnknownLevel || usual == kUnknownLevel
            ? 0
            : clamped(scale(change, pooling), -maximum, maximum));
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

/// The light is needed in the middle of a sweep.
struct LightKernel : RunMedianKernel<LightJob> {
  static void simd(Sweep& sweep, const LightJob& job) {
    sweep.add_stage({.height = 1,
                     .reads = {{{job.squares.data, RowStage::kWholePlane}}},
                     .writes = {{{job.light}}},
                     .run = [job](int, int) { reference(job); }});
  }
};

}  // namespace keen
