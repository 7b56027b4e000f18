#include "common/simd_level.h"

#include <hwy/targets.h>

#include <cstdlib>

#include "common/error.h"
#include "common/text.h"

namespace keen {

const char* name_of(SimdLevel level) {
  constexpr const char* kNames[] = {"none", "sse4", "avx2", "avx512", "neon"};
  return kNames[static_cast<int>(level)];
}

std::vector<SimdLevel> supported_simd_levels() {
#if HWY_ARCH_ARM_A64
  // Every AArch64 CPU has NEON. Highway also asks for the crypto extensions, which no kernel uses.
  return {SimdLevel::neon};
#else
  static const int64_t targets = hwy::SupportedTargets();
  std::vector<SimdLevel> levels;
  if (targets & HWY_SSE4) levels.push_back(SimdLevel::sse4);
  if (targets & HWY_AVX2) levels.push_back(SimdLevel::avx2);
  if (targets & HWY_AVX3) levels.push_back(SimdLevel::avx512);
  if (targets & HWY_NEON) levels.push_back(SimdLevel::neon);
  return levels;
#endif
}

SimdLevel best_simd_level(std::string_view cap) {
  SimdLevel highest = SimdLevel::neon;
  for (const SimdLevel level : {SimdLevel::sse4, SimdLevel::avx2, SimdLevel::avx512}) {
    if (lower_case(cap) == name_of(level)) highest = level;
  }
  if (!cap.empty() && highest == SimdLevel::neon) {
    throw Error(Fault::settings, "KEEN_SIMD is \"", cap, "\"; use sse4, avx2 or avx512");
  }
  SimdLevel best = SimdLevel::none;
  for (const SimdLevel level : supported_simd_levels()) {
    if (level <= highest || level == SimdLevel::neon) best = level;
  }
  return best;
}

SimdLevel default_simd_level() {
  const char* cap = std::getenv("KEEN_SIMD");
  return best_simd_level(cap ? cap : "");
}

}  // namespace keen
