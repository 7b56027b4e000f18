#include "kernels/inspect/score/template/tolerate.h"
#include "kernels/support/stage.cuh"

namespace keen {

template <>
struct Share<TolerateJob> {
  static constexpr int kWords = 4, kColumns = 2 * kWords, kRows = 1;

  /// The least and the most level in the disc round each pixel.
  __device__ static void look_round(const Plane& plane, int left, int y, int radius_squared, int radius,
                                    PairRun<kWords>& low, PairRun<kWords>& high) {
    for (int dy = -radius; dy <= radius; ++dy) {
      for (int dx = -radius; dx <= radius; ++dx) {
        if (dx * dx + dy * dy > radius_squared) continue;
        const auto near = RunReader(plane.row<int16_t>(y + dy) + left + dx).at<kColumns>(0);
#pragma unroll
        for (int i = 0; i < kWords; ++i)
          low.pairs[i] = __vmins2(low.pairs[i], near.pairs[i]),
          high.pairs[i] = __vmaxs2(high.pairs[i], near.pairs[i]);
      }
    }
  }

  __device__ static void make(const TolerateJob& job, int left, int y) {
    const auto run = [&](const Plane& plane) { return aligned_run_at<kWords>(plane.row<int16_t>(y) + left); };
    const auto own = run(job.levels), other = run(job.expected);
    auto weights = run(job.weights);
    const Tolerance tolerance = *job.tolerance;
    const int radius = tolerance.radius;
    if (radius == 0)
      return put_run(job.target, left, y,
                     run_of<kWords>([&](int x) { return scale(own[x] - other[x], weights[x]); }));

#pragma unroll
    for (int side = 0; side < 4; ++side) {
      const int step = side % 2 == 0 ? radius : -radius;
      const auto near =
          RunReader(job.weights.row<int16_t>(side < 2 ? y : y + step) + left + (side < 2 ? step : 0))
              .at<kColumns>(0);
#pragma unroll
      for (int i = 0; i < kWords; ++i) weights.pairs[i] = __vmins2(weights.pairs[i], near.pairs[i]);
    }
    auto own_low = own, own_high = own, other_low = other, other_high = other;
    look_round(job.levels, left, y, tolerance.radius_squared, radius, own_low, own_high);
    look_round(job.expected, left, y, tolerance.radius_squared, radius, other_low, other_high);
    put_run(job.target, left, y, run_of<kWords>([&](int x) {
              return scale(tolerated({own[x], own_low[x], own_high[x]},
                                     {other[x], other_low[x], other_high[x]}, tolerance.share),
                           weights[x]);
            }));
  }
};

KEEN_CUDA_STAGE(TolerateJob);

}  // namespace keen
