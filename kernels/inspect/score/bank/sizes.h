// Measures how large each map's samples are in a frame, since the detectors' limits follow that.
#pragma once

#include "kernels/inspect/base/runs.h"
#include "kernels/inspect/score/bank/bank.h"
#include "kernels/inspect/score/scorer.h"

namespace keen {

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
  int* sizes = nullptr;  ///< in sixteenths
  ScoreLayer* scored = nullptr;
  Measurements* measured = nullptr;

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
        NoiseRange{measured->fit.tolerance.radius > 0 ? NoiseRange().minimum : range.minimum, range.maximum}
            .followed(layer, median);
    const int64_t limit = std::max<int64_t>(1, int64_t{layer.limit} * size * 16 / layer.usual_size);
    sizes[index] = std::max(median, layer.min_size);
    scored[index].scale = {layer.base_weight * size / 16,
                           static_cast<float>(16 * kScoreAtLimit * kScoreUnit) / static_cast<float>(limit)};
    if (index == 0) measured->noise = {sizes[0], scored[0].scale.gain};
  }
};

struct SizeKernel : RunMedianKernel<SizeJob> {
  static void simd(const Executor& executor, const SizeJob& job);
};

}  // namespace keen
