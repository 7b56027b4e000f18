#include "kernels/support/simd_dispatch.h"

#include "kernels/resample/rgbx_views.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/resample/rgbx_views_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/support/level_lanes.inc.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {

template <>
void stage_row(const HalveRgbxJob& job, int y) {
  constexpr int kPixels = kLanes<uint32_t>;
  const uint32_t *upper = job.source.row<uint32_t>(2 * y),
                 *lower = job.source.row<uint32_t>(std::min(2 * y + 1, job.source.height - 1));
  const auto mean = [](Vec<uint32_t> a, Vec<uint32_t> b)
                        HWY_ATTR { return as<uint32_t>(hn::AverageRound(as<uint8_t>(a), as<uint8_t>(b))); };
  int x = 0;
  for (; 2 * (x + kPixels) <= job.source.width;
       x += kPixels, upper += ptrdiff_t{2} * kPixels, lower += ptrdiff_t{2} * kPixels) {
    const auto first = mean(load(upper), load(lower)),
               second = mean(load(upper + kPixels), load(lower + kPixels));
    store(mean(hn::ConcatEven(Tag<uint32_t>(), second, first), hn::ConcatOdd(Tag<uint32_t>(), second, first)),
          job.target.row<uint32_t>(y) + x);
  }
  for (; x < job.target.width; ++x) job.at(x, y);
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
KEEN_SIMD_STAGE(HalveRgbxJob);
#endif
