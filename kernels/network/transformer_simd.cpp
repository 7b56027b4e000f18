#include "kernels/support/simd_dispatch.h"

#include "kernels/network/transformer_jobs.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/network/transformer_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/network/chunks.inc.h"

#if HWY_ONCE
KEEN_SIMD_CHUNKS(TokenJob);
KEEN_SIMD_CHUNKS(AttentionJob);
#endif
