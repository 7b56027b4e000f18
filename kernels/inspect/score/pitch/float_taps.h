// Sums of `scale` with one instruction for each product, where integers take a GPU two.
//
// Between 2^23 and 2^24 floats are whole numbers, so a fused multiply-add that rounds down adds the floor of
// a product. `scale` adds a half first. An odd multiple of 2^14, added to the value, does that for any odd
// weight of 2^15, along with a whole number that the sum's start takes out again.
#pragma once

#include <bit>
#include <cmath>

#include "common/portable.h"

namespace keen {

/// A value, of at most 16 bits, as a float with that multiple added. All such floats have one exponent, so
/// integer arithmetic on their bits makes them.
struct Lifted {
  static constexpr int kMultiple = 11, kOne = 64;
  static constexpr unsigned kZero = std::bit_cast<unsigned>(kMultiple * 0x1p14F);

  unsigned bits = kZero;

  KEEN_HD static Lifted of(int value) {
    unsigned bits = kZero + static_cast<unsigned>(value) * kOne;
#ifdef __CUDA_ARCH__
    asm("" : "+r"(bits));  // or nvcc takes it apart for each use
#endif
    return {bits};
  }
  KEEN_HD Lifted operator-(Lifted other) const { return {bits - other.bits + kZero}; }
};

template <int kTaps>
class FloatTaps {
 public:
  /// The first `kTaps` weights must be odd.
  KEEN_HD explicit FloatTaps(const int16_t* weights) {
    int excess = 0;
    KEEN_UNROLL
    for (int i = 0; i < kTaps; ++i)
      weights_[i] = 0x1p-15F * static_cast<float>(weights[i]), excess += Lifted::kMultiple * weights[i] >> 1;
    start_ = std::bit_cast<float>(kZeroSum - excess);
  }

  /// Of the first `kTaps` values.
  template <size_t kValues>
  KEEN_HD int sum(const Lifted (&values)[kValues]) const {
    float sum = start_;
    KEEN_UNROLL
    for (int i = 0; i < kTaps; ++i) sum = add_floor(sum, std::bit_cast<float>(values[i].bits), weights_[i]);
    return std::bit_cast<int>(sum) - kZeroSum;
  }

 private:
  static constexpr int kZeroSum = std::bit_cast<int>(0x1.8p23F);

  /// The host's way is there so that the arithmetic can be tested with no GPU.
  KEEN_HD static float add_floor(float sum, float value, float weight) {
#ifdef __CUDA_ARCH__
    return __fmaf_rd(value, weight, sum);
#else
    return static_cast<float>(std::floor(sum + double{value} * weight));
#endif
  }

  float weights_[kTaps], start_;
};

}  // namespace keen
