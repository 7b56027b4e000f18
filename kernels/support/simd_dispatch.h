// Included first by every simd.cpp: limits Highway to the targets that SimdLevel names, and picks one.
#pragma once

#include <hwy/detect_compiler_arch.h>

#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)

#include "common/simd_level.h"

/// True while Highway compiles for a target that we run. Its other targets need no code.
#if HWY_ARCH_X86
#define KEEN_SIMD_TARGET (HWY_TARGET == HWY_SSE4 || HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3)
#define KEEN_SIMD_PICK(level, function)                     \
  ((level) >= ::keen::SimdLevel::avx512 ? &N_AVX3::function \
   : (level) >= ::keen::SimdLevel::avx2 ? &N_AVX2::function \
                                        : &N_SSE4::function)
// Or -march=native would leave out the weaker targets.
#define HWY_COMPILE_ALL_ATTAINABLE
#else
#define KEEN_SIMD_TARGET (HWY_TARGET == HWY_NEON)
#define KEEN_SIMD_PICK(level, function) [](::keen::SimdLevel) { return &N_NEON::function; }(level)
#endif
