#include "common/simd_level.h"

#include <hwy/targets.h>

#if HWY_ARCH_ARM_A64
#include <sys/auxv.h>
#elif HWY_ARCH_X86
#include <cpuid.h>
#endif

#include <array>
#include <cstdlib>

#include "common/error.h"
#include "common/text.h"

namespace keen {

const char* name_of(SimdLevel level) {
  constexpr const char* kNames[] = {"none",   "sse4",       "avx2", "avx2vnni",
                                    "avx512", "avx512vnni", "neon", "neondot"};
  return kNames[static_cast<int>(level)];
}

std::vector<SimdLevel> supported_simd_levels() {
#if HWY_ARCH_ARM_A64
  // Every AArch64 CPU has NEON. Highway also asks for the crypto extensions, which no kernel uses.
  std::vector levels{SimdLevel::neon};
  if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) levels.push_back(SimdLevel::neon_dot);
  return levels;
#elif HWY_ARCH_X86
  // Asked once, since a virtual machine takes long to answer.
  static const std::vector<SimdLevel> levels = [] {
    const auto features = [](unsigned subleaf) {
      std::array<unsigned, 4> words{};
      __get_cpuid_count(7, subleaf, words.data(), &words[1], &words[2], &words[3]);
      return words;
    };
    const int64_t targets = hwy::SupportedTargets();
    std::vector<SimdLevel> found;
    if (targets & HWY_SSE4) found.push_back(SimdLevel::sse4);
    if (targets & HWY_AVX2) found.push_back(SimdLevel::avx2);
    if (targets & HWY_AVX2 && features(1)[0] & bit_AVXVNNI) found.push_back(SimdLevel::avx2_vnni);
    if (targets & HWY_AVX3) found.push_back(SimdLevel::avx512);
    if (targets & HWY_AVX3 && features(0)[2] & bit_AVX512VNNI) found.push_back(SimdLevel::avx512_vnni);
    return found;
  }();
  return levels;
#else
  return {};
#endif
}

SimdLevel best_simd_level(std::string_view cap) {
  auto highest = SimdLevel::neon_dot;
  while (!cap.empty() && lower_case(cap) != name_of(highest)) {
    highest = static_cast<SimdLevel>(static_cast<int>(highest) - 1);
    if (highest == SimdLevel::none) {
      throw Error(Fault::settings, "KEEN_SIMD is \"", cap,
                  "\"; use sse4, avx2 or avx512; avx2vnni or avx512vnni; or neon or neondot");
    }
  }
  const auto is_arm = [](SimdLevel level) { return level >= SimdLevel::neon; };
  SimdLevel best = SimdLevel::none;
  for (const SimdLevel level : supported_simd_levels()) {
    if (level <= highest || is_arm(level) != is_arm(highest)) best = level;
  }
  return best;
}

SimdLevel default_simd_level() {
  const char* cap = std::getenv("KEEN_SIMD");
  return best_simd_level(cap ? cap : "");
}

}  // namespace keen
