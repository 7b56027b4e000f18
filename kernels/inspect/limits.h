// How far a pixel or a window must stand out in one tile.
#pragma once

#include "kernels/inspect/noise.h"

namespace keen {

struct Limit {
  int base = 0;   ///< what good material gives
  int sigma = 1;  ///< in sixteenths
  int threshold = 0;

  Limit() = default;
  KEEN_HD Limit(int usual, int sigma_sixteenths, int sigmas, int least)
      : base(usual), sigma(std::max(1, sigma_sixteenths)) {
    const int64_t above = ceil_div<int64_t>(int64_t{sigma} * sigmas, int64_t{16} * 256);
    threshold = std::max({base + static_cast<int>(std::min<int64_t>(above, 1 << 16)), least, base + 1});
  }

  /// Windows this high are no defect alone, but count towards the size of one.
  KEEN_HD int weak() const { return threshold - (threshold - base) / 4; }
  KEEN_HD int score(int value) const {
    return std::min((value - base) * 16 * Component::kScoreUnit / sigma, 0x3FFFF);
  }
  KEEN_HD int heat(int value) const { return (value - base) * kHeatOfThreshold / (threshold - base); }
};

struct TileLimits {
  Limit pixel;
  Limit windows[kPoolings];

  /// What makes a cell hot. Weak bars join the parts of a streak.
  KEEN_HD int least(int kind) const { return is_bar(kind) ? windows[kind].weak() : windows[kind].threshold; }

  KEEN_HD TileLimits(const GroupJob& job, const FrameNoise& noise, const TileSums& sums) {
    const Scales& scales = job.compared.scales;
    // The noise follows the light and the weave, but not so far that a wide defect could hide.
    const int good = std::max(1, noise.good_residual);
    const int local = sums.residual < 0 ? good : std::clamp(sums.local, good * 4 / 5, good * 7 / 5);
    const int rougher = local > good * 9 / 8 ? local * 256 / good : 256;
    pixel = {0, static_cast<int>(int64_t{noise.sigma} * rougher / 256), job.threshold, job.min_contrast};

    const auto pooled = [&](int levels) { return static_cast<int>(int64_t{levels} * scales.pooling >> 15); };
    const int white = pooled(gaussian_sigma(local, job.quantum));
    // What a whole tile has in common, up to a sigma, is put down to the light.
    const int offset = std::clamp(magnitude(sums.offset) - white / 8, 0, white);
    const int relative = relative_residual(local, scales);
    for (int kind = 0; kind < kPoolings; ++kind) {
      const int pixels = window_pixels(kind);
      const int base = is_bar(kind) ? 0 : pixels * (sums_sizes(kind) ? pooled(local) : offset) / 16;
      const auto limit = static_cast<int>(int64_t{noise.pooled[kind]} * relative / 1024);
      const int measured = (sums_sizes(kind) ? limit - base : limit) * (16 * 256 * 8 / kUsualThreshold) / 8;
      // Never less than white noise gives, with a margin for the likeness of interpolated neighbours.
      const int least_sigma = white * (is_long(kind)        ? 14
                                       : kind == kLargeSpot ? 11
                                       : kind == kEnergy    ? 5
                                                            : 7);
      windows[kind] = {base, std::max(measured, least_sigma), job.threshold,
                       pooled(job.min_contrast * (is_long(kind) ? pixels / 2 : pixels))};
    }
  }
};

}  // namespace keen
