// The stages that read the colour of any format, as two differences from luma.
#pragma once

#include "kernels/luma/levels.h"
#include "kernels/support/stage.h"

namespace keen {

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
  KEEN_HD int difference(int x, int y) const {
    if (source.rgb) {
      const int colour = level(source.plane.sample(x, y, which == 0 ? source.channel[2] : source.channel[0]));
      return scale(colour - level_at(luma, x, y), which == 0 ? kOfBlue : kOfRed);
    }
    const ChromaPlane& chroma = which == 0 ? source.chroma[0] : source.chroma[1];
    const int sample = chroma.plane.sample((x + chroma.left) >> chroma.halvings_x,
                                           (y + chroma.top) >> chroma.halvings_y, chroma.channel);
    return chroma.centred ? static_cast<int16_t>(sample) : level(sample) - (kWhite + 1) / 2;
  }
  KEEN_HD void at(int column, int row) const {
    put(target, column, row,
        difference(replicate(column - kLevelBorder, luma.width), replicate(row - kLevelBorder, luma.height)));
  }
};

/// Red, green and blue in 8 bits, from the levels of luma and the two differences.
KEEN_HD std::array<int, 3> rgb_of(int luma, int blue_difference, int red_difference) {
  constexpr int kRed = kLumaWeights[0], kGreen = kLumaWeights[1], kBlue = kLumaWeights[2];
  const int blue = luma + blue_difference * 32768 / ChromaJob::kOfBlue,
            red = luma + red_difference * 32768 / ChromaJob::kOfRed;
  const auto byte = [](int level) { return clamped((level + kLevelsPerGrey / 2) / kLevelsPerGrey, 0, 255); };
  return {byte(red), byte((256 * luma - kRed * red - kBlue * blue) / kGreen), byte(blue)};
}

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

}  // namespace keen
