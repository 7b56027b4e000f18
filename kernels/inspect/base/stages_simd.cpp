#include "kernels/support/simd_dispatch.h"

#include "kernels/inspect/base/shrink.h"
#include "kernels/inspect/base/stages.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/inspect/base/stages_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/support/level_lanes.inc.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {

template <>
void stage_row(const ColumnGainJob& job, int y) {
  int16_t* row = job.target.row<int16_t>(y);
  fill_row(row, job.target.width, [&](int x) HWY_ATTR {
    return hn::Min(load(row + x) + scaled(load(row + x), load(job.corrections + x)), all(kWhite));
  });
}

template <>
void stage_row(const ResizeJob& job, int y) {
  if (!job.down) {
    for (int x = 0; x < job.target.width; ++x) job.at(x, y);
    return;
  }
  const int16_t* weights = job.weights + ptrdiff_t{y} * job.taps;
  const ptrdiff_t stride = job.source.stride / 2;
  fill_row(job.target.row<int16_t>(y), job.target.width, [&](int x) HWY_ATTR {
    const int16_t* from = job.source.row<int16_t>(job.firsts[y]) + x;
    // Even and odd columns are summed apart.
    auto even = splat<int32_t>(1 << (ResizeJob::kWeightBits - 1)), odd = even;
    for (int i = 0; i < job.taps; ++i, from += stride) {
      even += multiply_pairs(load(from), as<int16_t>(splat<int32_t>(weights[i])));
      odd += multiply_pairs(load(from), as<int16_t>(splat<int32_t>(weights[i] << 16)));
    }
    return hn::OddEven(as<int16_t>(hn::ShiftLeft<16 - ResizeJob::kWeightBits>(odd)),
                       as<int16_t>(hn::ShiftRight<ResizeJob::kWeightBits>(even)));
  });
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
KEEN_SIMD_STAGE(ClearJob);
KEEN_SIMD_STAGE(ColumnGainJob);
KEEN_SIMD_STAGE(ResizeJob);
#endif
