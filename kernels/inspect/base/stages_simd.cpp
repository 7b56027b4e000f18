#include "kernels/support/simd_dispatch.h"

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

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
KEEN_SIMD_STAGE(ClearJob);
KEEN_SIMD_STAGE(ColumnGainJob);
#endif
