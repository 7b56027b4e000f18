#include "kernels/support/simd_dispatch.h"

#include "kernels/inspect/score/texture/whiten.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/inspect/score/texture/whiten_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/support/level_lanes.inc.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {

template <>
void stage_row(const WhitenJob& job, int y) {
  const int width = job.target.width;
  const ptrdiff_t stride = job.flat.stride / 2;
  const int16_t* flat = job.flat.row<int16_t>(y);
  Levels taps[kWhiteningPairs];
  for (int i = 0; i < kWhiteningPairs; ++i) taps[i] = all(job.filter.taps[i]);
  const bool rim = std::min(y, job.target.height - 1 - y) < kWhiteningRadius;
  const Levels gain = all(rim ? job.filter.rim_gain : kQ15One);
  fill_row(job.target.row<int16_t>(y), width, [&](int x) HWY_ATTR {
    Levels residual = load(flat + x);
#pragma GCC unroll 12
    for (int i = 0; i < kWhiteningPairs; ++i) {
      const ptrdiff_t offset = pair_dy(i) * stride + pair_dx(i);
      residual =
          hn::SaturatedSub(residual, scaled(load(flat + x + offset) + load(flat + x - offset), taps[i]));
    }
    return scaled(within(residual, -kWhite, kWhite), gain);
  });
  for (int x = 0; x < std::min(kWhiteningRadius, width); ++x) job.at(x, y), job.at(width - 1 - x, y);
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
KEEN_SIMD_STAGE(WhitenJob);
#endif
