#include "kernels/support/simd_dispatch.h"

#include "kernels/network/transformer_rows.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/network/transformer_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/support/rows.inc.h"

#if HWY_ONCE
KEEN_SIMD_ROWS(AddJob);
KEEN_SIMD_ROWS(SplitHeadsJob);
KEEN_SIMD_ROWS(SoftmaxJob);
KEEN_SIMD_ROWS(JoinHeadsJob);
KEEN_SIMD_ROWS(GeluJob);
#endif
