// What a scorer makes of a frame: layers of cells, each at its own cell size. A place scores the highest of
// the layers there. Planes lie where the executor works.
#pragma once

#include "kernels/inspect/base/residual.h"

namespace keen {

/// The smallest cell, in which findings are gathered, has this many pixels each way.
inline constexpr int kCellShift = 3, kCellSide = 1 << kCellShift;
/// Of all the scorers of a recipe together.
inline constexpr int kMaxLayers = 48;

/// From a layer's values to scores: `kScoreUnit` to one of the threshold's unit.
struct ScoreScale {
  int base = 0;
  float gain = 1;

  KEEN_HD int score(int value) const {
    const float score = product(static_cast<float>(value - base), gain);
    return score < 0 ? 0 : score > kMaxScore ? kMaxScore : static_cast<int>(score);
  }
};

/// Signed samples of 2^shift pixels each way, which show a finding's contrast and polarity.
struct ContrastMap {
  Plane samples;  ///< may have no pixels
  int shift_x = 0, shift_y = 0;
  int unit = 1 << 15;  ///< the sample for a defect of 2^15 levels
};

struct ScoreLayer {
  Plane values;                    ///< an int16 for each cell of the inspected area, in a `WorkPlane`
  int spread_x = 0, spread_y = 0;  ///< its cells are `kCellSide << spread` pixels
  ScoreScale scale;
  int radius_x = 0, radius_y = 0;  ///< a defect lifts the smallest cells this many away
  bool finds_lines = false, in_colour = false;
  ContrastMap contrast;
  bool has_own_weights = false;  ///< it also judges where the residual has no weight
};

struct ScoreMap {
  /// The first `residual.channels` of them hold the largest magnitude of each channel's pixels.
  std::vector<ScoreLayer> layers;
  Residual residual;
  ContrastMap contrast;  ///< for the layers of other scorers that have none
  int blur = 0;  ///< a defect may lift cells this many pixels beyond it, if that is more than windows do
  std::vector<const char*> methods;  ///< of each layer; a scorer leaves this empty
};

}  // namespace keen
