#include "kernels/support/simd_dispatch.h"

#include "kernels/blur/mosaic.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/blur/mosaic_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/support/rows.inc.h"

#if HWY_ONCE
KEEN_SIMD_ROWS(MosaicJob);
#endif
