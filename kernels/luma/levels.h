// Arithmetic on 14-bit levels, with Q15 factors.
#pragma once

#include "kernels/luma/luma.h"

namespace keen {

inline constexpr int kWhite = (1 << kLevelBits) - 1;
/// The nearest to 1 that Q15 has.
inline constexpr int kQ15One = 32767;

/// A product with a Q15 factor, rounded: one instruction on x86 and Arm.
KEEN_HD int scale(int value, int fraction) { return (value * fraction + (1 << 14)) >> 15; }
KEEN_HD int clamped(int value, int low, int high) { return value < low ? low : value > high ? high : value; }
KEEN_HD int saturated(int value) { return clamped(value, INT16_MIN, INT16_MAX); }
KEEN_HD void put(const Plane& plane, int x, int y, int value) {
  plane.row<int16_t>(y)[x] = static_cast<int16_t>(value);
}

inline int16_t to_q15(double share) {
  return static_cast<int16_t>(std::clamp<double>(std::round(share * 32768), -kQ15One, kQ15One));
}

}  // namespace keen
