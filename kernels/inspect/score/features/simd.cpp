#include "kernels/support/simd_dispatch.h"

#include "kernels/inspect/score/features/layouts.h"
#include "kernels/inspect/score/features/match_jobs.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/inspect/score/features/simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/network/chunks.inc.h"
#include "kernels/support/level_lanes.inc.h"
#include "kernels/support/rows.inc.h"

#if HWY_ONCE
KEEN_SIMD_ROWS(MapViewJob);
KEEN_SIMD_ROWS(PatchJob);
KEEN_SIMD_ROWS(LayoutMeansJob);
KEEN_SIMD_CHUNKS(DescribeJob);
KEEN_SIMD_CHUNKS(NearestJob);
KEEN_SIMD_ROWS(CompareLayoutJob);
KEEN_SIMD_ROWS(NearestLayoutJob);
KEEN_SIMD_ROWS(ChooseVariantJob);
KEEN_SIMD_STAGE(ScorePatchJob);
KEEN_SIMD_STAGE(SpreadScoresJob);
#endif
