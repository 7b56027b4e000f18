#include "kernels/support/simd_dispatch.h"

#include "kernels/inspect/score/template/tolerate.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/inspect/score/template/tolerate_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/support/level_lanes.inc.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {

template <>
void stage_row(const TolerateJob& job, int y) {
  const int16_t *levels = job.levels.row<int16_t>(y), *expected = job.expected.row<int16_t>(y),
                *weights = job.weights.row<int16_t>(y);
  const Tolerance tolerance = *job.tolerance;
  const int radius = tolerance.radius;
  int half_widths[kMaxEdgeTolerance + 1] = {};
  for (int dy = 0; dy <= radius; ++dy)
    half_widths[dy] = static_cast<int>(std::sqrt(tolerance.radius_squared - dy * dy));
  fill_row(job.target.row<int16_t>(y), job.target.width, [&](int x) HWY_ATTR {
    const Levels own = load(levels + x), other = load(expected + x);
    if (radius == 0) return scaled(own - other, load(weights + x));
    Levels own_low = own, own_high = own, other_low = other, other_high = other;
    for (int dy = -radius; dy <= radius; ++dy) {
      const int16_t *own_row = levels + dy * job.levels.stride / 2 + x,
                    *other_row = expected + dy * job.expected.stride / 2 + x;
      for (int maximum = half_widths[magnitude(dy)], dx = -maximum; dx <= maximum; ++dx) {
        const Levels a = load(own_row + dx), b = load(other_row + dx);
        own_low = hn::Min(own_low, a), own_high = hn::Max(own_high, a);
        other_low = hn::Min(other_low, b), other_high = hn::Max(other_high, b);
      }
    }
    const Levels brighter = hn::Max(all(0), hn::Max(own - other_high, own_low - other));
    const Levels darker = hn::Max(all(0), hn::Max(other_low - own, other - own_high));
    const int16_t* at = weights + x;
    const ptrdiff_t rows = radius * job.weights.stride / 2;
    const Levels weight = hn::Min(
        hn::Min(hn::Min(load(at - radius), load(at + radius)), hn::Min(load(at - rows), load(at + rows))),
        load(at));
    return scaled(own - other - scaled(own - other - (brighter - darker), all(tolerance.share)), weight);
  });
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
KEEN_SIMD_STAGE(TolerateJob);
#endif
