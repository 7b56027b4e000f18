// The stages of normalising and predicting that work out each sample of a plane by itself. A job's `at` is
// its reference.
#pragma once

#include "kernels/inspect/base/sweep.h"
#include "kernels/inspect/locate/part/fit.h"

namespace keen {

template <class Job>
struct StageKernel {
  static void reference(const Job& job) {
    for (int y = 0; y < job.target.height; ++y) {
      for (int x = 0; x < job.target.width; ++x) job.at(x, y);
    }
  }
  static void simd(Sweep& sweep, const Job& job);
  static void cuda(const Executor& executor, const Job& job);
};

template <class Job>
void run_stage(const Executor& executor, const Job& job) {
  run_alone<StageKernel<Job>>(executor, job);
}

template <class Job>
void add_stage(Sweep& sweep, const Job& job) {
  sweep.add<StageKernel<Job>>(job);
}

/// Unlike `Executor::zero`, it can be part of a graph.
struct ClearJob {
  Plane target;

  KEEN_HD void at(int x, int y) const { put(target, x, y, 0); }
};

/// One colour difference, about zero. The target includes a replicated border of `kLevelBorder`.
struct ChromaJob {
  /// BT.601: from blue and from red less luma, of 2^15.
  static constexpr int kOfBlue = 18492, kOfRed = 23372;

  Plane target;
  LumaSource source;
  Plane luma;
  int depth = 8;
  int which = 0;  ///< blue or red

  KEEN_HD int level(int sample) const { return std::min(sample << kLevelBits >> depth, int{kWhite}); }
  KEEN_HD void at(int column, int row) const {
    const int x = replicate(column - kLevelBorder, luma.width),
              y = replicate(row - kLevelBorder, luma.height);
    if (source.rgb) {
      const int colour = level(source.plane.sample(x, y, which == 0 ? source.channel[2] : source.channel[0]));
      return put(target, column, row, scale(colour - level_at(luma, x, y), which == 0 ? kOfBlue : kOfRed));
    }
    const ChromaPlane& chroma = which == 0 ? source.chroma[0] : source.chroma[1];
    const int sample = chroma.plane.sample((x + chroma.left) >> chroma.halvings_x,
                                           (y + chroma.top) >> chroma.halvings_y, chroma.channel);
    put(target, column, row,
        chroma.centred ? static_cast<int16_t>(sample) : level(sample) - (kWhite + 1) / 2);
  }
};

/// Luma and colour differences from a Bayer mosaic. Luma is its 3 x 3 binomial mean, which weighs red, green
/// and blue as 1:2:1 at every pixel, so that a pattern looks the same wherever it falls on the filter. At an
/// edge, red and blue are held against the green that lies along it (Hamilton and Adams), or fine detail
/// would show as colour. The targets include a replicated border of `kLevelBorder`.
struct DemosaicJob {
  Plane target;
  Plane blue, red;  ///< may have no pixels
  Plane samples;    ///< as levels, with one more on each side, and a border round those
  Mosaic mosaic;

  KEEN_HD static int mean(int a, int b) { return (a + b + 1) >> 1; }
  KEEN_HD void at(int column, int row) const {
    const int x = replicate(column - kLevelBorder, samples.width),
              y = replicate(row - kLevelBorder, samples.height);
    const auto upright = [&](int at_x) {
      return mean(level_at(samples, at_x, y - 1), level_at(samples, at_x, y + 1));
    };
    // Each is of one colour of the filter.
    const int own = level_at(samples, x, y),
              beside = mean(level_at(samples, x - 1, y), level_at(samples, x + 1, y));
    const int above = upright(x), corners = mean(upright(x - 1), upright(x + 1));
    put(target, column, row, mean(mean(own, beside), mean(above, corners)));
    if (!blue.data) return;
    const bool red_row = (y & 1) == mosaic.red_y, red_column = (x & 1) == mosaic.red_x;
    const int r = red_row ? (red_column ? own : beside) : (red_column ? above : corners);
    const int b = red_row ? (red_column ? corners : above) : (red_column ? beside : own);
    const int by_red = red_row ? (red_column ? beside : own) : (red_column ? corners : above);
    const int by_blue = red_row ? (red_column ? above : corners) : (red_column ? own : beside);
    const auto change = [&](int dx, int dy) {
      const auto at = [&](int steps) { return level_at(samples, x + steps * dx, y + steps * dy); };
      return (magnitude(at(1) - at(-1)) >> 1) + magnitude(own - mean(at(2), at(-2)));
    };
    const int across = change(1, 0), down = change(0, 1);
    const int for_red = across >> 1 > down ? by_blue : down >> 1 > across ? by_red : mean(by_red, by_blue);
    const int over_red = r - for_red, over_blue = b - (by_red + by_blue - for_red);
    const int grey = scale(over_red, 128 * kLumaWeights[0]) + scale(over_blue, 128 * kLumaWeights[2]);
    put(blue, column, row, scale(over_blue - grey, ChromaJob::kOfBlue));
    put(red, column, row, scale(over_red - grey, ChromaJob::kOfRed));
  }
};

/// Evens out the gains of a sensor's columns, in place.
struct ColumnGainJob {
  Plane target;
  const int16_t* corrections = nullptr;  ///< each column's gain less one

  KEEN_HD void at(int x, int y) const {
    const int level = target.row<int16_t>(y)[x];
    put(target, x, y, std::min(level + scale(level, corrections[x]), int{kWhite}));
  }
};

/// The background is known at the middle of squares of this many pixels.
inline constexpr int kBackgroundSide = 16;
inline constexpr int kUnknownLevel = INT16_MIN;

/// The mean of the pixels of each square that have any weight.
struct SquareMeanJob {
  Plane target, levels;
  Plane weights;  ///< may have no pixels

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

  KEEN_HD void at(int x, int y) const {
    const Between down(y, background_rows.height);
    const int flat = flat_level(level_at(levels, x, y), level_at(background_rows, x, down.first),
                                level_at(background_rows, x, down.second), down.share);
    put(target, x, y, weights.data ? scale(flat, level_at(weights, x, y)) : flat);
  }
};

/// The whitening filter predicts a pixel from the 5 x 5 around it, as opposed pairs.
inline constexpr int kWhiteningRadius = 2, kWhiteningPairs = 12;

KEEN_HD constexpr int pair_dx(int pair) { return (pair + 3) % 5 - 2; }
KEEN_HD constexpr int pair_dy(int pair) { return (pair + 3) / 5; }

struct Whitening {
  int16_t taps[kWhiteningPairs] = {};
  int16_t rim_gain = kWhole;  ///< where some of the pairs lie outside, and the prediction is poorer

  bool operator==(const Whitening&) const = default;
};

struct WhitenJob {
  Plane target, flat;
  Whitening filter;

  KEEN_HD void at(int x, int y) const {
    int residual = level_at(flat, x, y);
    KEEN_UNROLL
    for (int i = 0; i < kWhiteningPairs; ++i) {
      const int pair =
          level_at(flat, x + pair_dx(i), y + pair_dy(i)) + level_at(flat, x - pair_dx(i), y - pair_dy(i));
      residual = saturated(residual - scale(pair, filter.taps[i]));
    }
    put(target, x, y, finished(residual, x, y));
  }
  KEEN_HD int finished(int residual, int x, int y) const {
    const bool rim =
        std::min(std::min(x, y), std::min(flat.width - 1 - x, flat.height - 1 - y)) < kWhiteningRadius;
    return scale(clamped(residual, -kWhite, kWhite), rim ? filter.rim_gain : kWhole);
  }
};

/// Weighs the two outputs of a comparison, in place. Pooling averages fine cells out by itself, and there the
/// neighbours only add their noise; so a target that holds the flat level takes in only as much of the error
/// as is trusted.
struct BlendJob {
  Plane target, error, residual;
  Plane weights;           ///< may have no pixels
  int16_t trust = kWhole;  ///< if whole, the target is the error

  KEEN_HD void at(int x, int y) const {
    int own = error.row<int16_t>(y)[x];
    if (weights.data) {
      const int weight = level_at(weights, x, y);
      put(residual, x, y, scale(residual.row<int16_t>(y)[x], weight));
      put(error, x, y, own = scale(own, weight));
    }
    if (trust < kWhole)
      put(target, x, y, scale(own, trust) + scale(target.row<int16_t>(y)[x], kWhole - trust));
  }
};

/// The background less what it was when taught, under this frame's light.
struct ShadeJob {
  /// Gains of light are of this.
  static constexpr int kEven = 4096;

  Plane target, squares, taught;
  const int* light = nullptr;
  int pooling = kWhole, maximum = 0;

  KEEN_HD void at(int x, int y) const {
    const int level = level_at(squares, x, y), usual = level_at(taught, x, y);
    const int change = clamped(level - usual * *light / kEven, -kWhite, kWhite);
    put(target, x, y,
        level == kUnknownLevel || usual == kUnknownLevel
            ? 0
            : clamped(scale(change, pooling), -maximum, maximum));
  }
};

/// The Catmull-Rom weight at a distance in 256ths of a pixel.
KEEN_HD int cubic_weight(int distance) {
  const int t = (distance & 255) << 7, u = kWhole - t, both = scale(t, u);
  const int near = scale(both, t);
  return distance < 256 ? u + both - near - (near >> 1) : distance < 512 ? -(scale(both, u) >> 1) : 0;
}

/// Turns, stretches and shifts a picture and its weights. Outside the source, both are zero.
struct WarpJob {
  Plane target, target_weights;  ///< the second may have no pixels
  Plane source, weights;
  const WarpMap* map = nullptr;  ///< where the executor works
  int black = -kWhite, white = kWhite;

  KEEN_HD static int along(int pixels, int step) {
    return static_cast<int>((int64_t{pixels} * step + 32768) >> 16);
  }
  /// The four weights of a point that many 256ths past the second sample.
  KEEN_HD static std::array<int, 4> weights_at(int offset) {
    return {cubic_weight(256 + offset), cubic_weight(offset), cubic_weight(256 - offset),
            cubic_weight(512 - offset)};
  }
  KEEN_HD int finished(int level, int gain) const {
    return std::min(scale(2 * clamped(level, black, kWhite), gain), white);
  }
  void at(int x, int y) const {
    const int u = map->left + along(x, map->across_x) + along(y, map->down_x),
              v = map->top + along(x, map->across_y) + along(y, map->down_y);
    const int nearest_x = (u + 128) >> 8, nearest_y = (v + 128) >> 8;
    const bool inside = source.bounds().contains(nearest_x, nearest_y);
    const std::array<int, 4> across = weights_at(u & 255), down = weights_at(v & 255);
    int level = 0;
    for (int j = 0; inside && j < 4; ++j) {
      int row = 0;
      for (int i = 0; i < 4; ++i)
        row += scale(level_at(source, (u >> 8) - 1 + i, (v >> 8) - 1 + j), across[i]);
      level += scale(row, down[j]);
    }
    put(target, x, y, finished(level, map->gain));
    if (target_weights.data) put(target_weights, x, y, inside ? level_at(weights, nearest_x, nearest_y) : 0);
  }
};

/// A pixel's level, and the least and the most near it.
struct LevelsNear {
  int own, low, high;

  KEEN_HD void add(int level) { low = std::min(low, level), high = std::max(high, level); }
};

KEEN_HD int tolerated(const LevelsNear& frame, const LevelsNear& part, int share) {
  const int brighter = std::max(0, std::max(frame.own - part.high, frame.low - part.own));
  const int darker = std::max(0, std::max(part.low - frame.own, part.own - frame.high));
  return frame.own - part.own - scale(frame.own - part.own - (brighter - darker), share);
}

/// A pixel less the template's. It counts as far as either has no like level near it in the other picture.
/// Its weight is the least of those that it looks at, so that nothing beyond the template or the frame has a
/// say.
struct TolerateJob {
  Plane target, levels, expected, weights;
  const Tolerance* tolerance = nullptr;  ///< where the executor works

  KEEN_HD void at(int x, int y) const {
    const auto [radius_squared, maximum, share] = *tolerance;
    const int weight = std::min({level_at(weights, x, y), level_at(weights, x - maximum, y),
                                 level_at(weights, x + maximum, y), level_at(weights, x, y - maximum),
                                 level_at(weights, x, y + maximum)});
    if (weight == 0) return put(target, x, y, 0);
    const int own = level_at(levels, x, y), other = level_at(expected, x, y);
    LevelsNear frame{own, own, own}, part{other, other, other};
    for (int dy = -maximum; dy <= maximum; ++dy) {
      for (int dx = -maximum; dx <= maximum; ++dx) {
        if (dx * dx + dy * dy <= radius_squared)
          frame.add(level_at(levels, x + dx, y + dy)), part.add(level_at(expected, x + dx, y + dy));
      }
    }
    put(target, x, y, scale(tolerated(frame, part, share), weight));
  }
};

/// Instantiates a back end's function for every stage.
#define KEEN_EVERY_STAGE(function, Runner)                                                  \
  template void StageKernel<ClearJob>::function(Runner, const ClearJob&);                   \
  template void StageKernel<ChromaJob>::function(Runner, const ChromaJob&);                 \
  template void StageKernel<DemosaicJob>::function(Runner, const DemosaicJob&);             \
  template void StageKernel<ColumnGainJob>::function(Runner, const ColumnGainJob&);         \
  template void StageKernel<SquareMeanJob>::function(Runner, const SquareMeanJob&);         \
  template void StageKernel<SquareMedianJob>::function(Runner, const SquareMedianJob&);     \
  template void StageKernel<BackgroundRowsJob>::function(Runner, const BackgroundRowsJob&); \
  template void StageKernel<FlattenJob>::function(Runner, const FlattenJob&);               \
  template void StageKernel<WhitenJob>::function(Runner, const WhitenJob&);                 \
  template void StageKernel<BlendJob>::function(Runner, const BlendJob&);                   \
  template void StageKernel<ShadeJob>::function(Runner, const ShadeJob&);                   \
  template void StageKernel<WarpJob>::function(Runner, const WarpJob&);                     \
  template void StageKernel<TolerateJob>::function(Runner, const TolerateJob&)

}  // namespace keen
