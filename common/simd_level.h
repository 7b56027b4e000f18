// The instruction set is chosen here, not by Highway, whose choice is shared by the whole process.
#pragma once

#include <string_view>
#include <vector>

namespace keen {

/// Each family's levels are in order of speed. Those with `vnni` or `dot` add dot products to the one before.
enum class SimdLevel { none, sse4, avx2, avx2_vnni, avx512, avx512_vnni, neon, neon_dot };

inline bool has_dot_products(SimdLevel level) {
  return level == SimdLevel::avx2_vnni || level == SimdLevel::avx512_vnni || level == SimdLevel::neon_dot;
}

const char* name_of(SimdLevel level);

/// What this processor runs, weakest first.
std::vector<SimdLevel> supported_simd_levels();

/// The best supported level that `cap` allows: a level's name, or empty for any. Another family's caps
/// nothing.
SimdLevel best_simd_level(std::string_view cap);

/// The best level that the KEEN_SIMD environment variable allows.
SimdLevel default_simd_level();

}  // namespace keen
