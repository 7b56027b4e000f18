// Takes out of each pixel what its surroundings predict.
#pragma once

#include "kernels/inspect/score/surface/stages.h"

namespace keen {

/// The whitening filter predicts a pixel from the 5 x 5 around it, as opposed pairs.
inline constexpr int kWhiteningRadius = kPredictionRadius, kWhiteningPairs = 12;

KEEN_HD constexpr int pair_dx(int pair) { return (pair + 3) % 5 - 2; }
KEEN_HD constexpr int pair_dy(int pair) { return (pair + 3) / 5; }

struct Whitening {
  int16_t taps[kWhiteningPairs] = {};
  int16_t rim_gain = kQ15One;  ///< where some of the pairs lie outside, and the prediction is poorer

  bool operator==(const Whitening&) const = default;
};

struct WhitenJob {
  Plane target, flat;
  Whitening filter;

  void describe(RowStage& stage) const { stage.reads[0] = {flat.data, kWhiteningRadius}; }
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
    return scale(clamped(residual, -kWhite, kWhite), rim ? filter.rim_gain : kQ15One);
  }
};

}  // namespace keen
