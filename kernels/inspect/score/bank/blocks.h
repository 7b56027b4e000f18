// How high a detector goes on good material, as far as the blocks of one frame show it.
#pragma once

#include "kernels/inspect/base/runs.h"
#include "kernels/inspect/score/bank/bank.h"

namespace keen {

/// How high one detector's responses go in one frame, above those of good material's mean.
struct PeakLevels {
  double top = 0;       ///< the highest
  double gaussian = 0;  ///< the limit that would suit if they were Gaussian
  double limit = 0;     ///< the limit that the peaks of the frame's blocks suggest
};

/// The blocks of a frame that tell of its material.
class GoodBlocks {
 public:
  GoodBlocks(const SampledRuns& runs, const Plane& error, double period, int quantum);

  /// `layer` holds the peaks of that detector alone, and `size` is that of its map's samples.
  PeakLevels peaks_of(const DetectorMap& layer, const DetectorSpec& spec, int size) const;

 private:
  Rect bounds_;
  std::vector<Rect> small_, repeats_;  ///< the second each hold a whole repeat
  std::vector<Shift> places_;          ///< in those
};

/// What a limit from one frame of rough material must be multiplied by.
double rough_margin(const DetectorSpec& spec);

}  // namespace keen
