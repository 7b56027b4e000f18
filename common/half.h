#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace keen {

/// An IEEE 754 float of 16 bits.
inline float from_half(uint16_t bits) {
  const int exponent = bits >> 10 & 31, fraction = bits & 1023;
  const float size = exponent == 31  ? (fraction == 0 ? INFINITY : NAN)
                     : exponent == 0 ? static_cast<float>(fraction) * 0x1p-24F
                                     : std::bit_cast<float>((exponent + 112) << 23 | fraction << 13);
  return bits >> 15 ? -size : size;
}

}  // namespace keen
