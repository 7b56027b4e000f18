// What the dense and separable SIMD kernels share. Both multiply pairs of 16-bit samples by pairs of weights.
// Deep samples are first moved into the signed range; sums are right modulo 2^32, and the true ones fit.
// Compiled once for each target, so the guard toggles.
#if defined(KEEN_SIMD_SUMS_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KEEN_SIMD_SUMS_H
#undef KEEN_SIMD_SUMS_H
#else
#define KEEN_SIMD_SUMS_H
#endif

#include "kernels/convolve/convolve.h"
#include "kernels/support/simd_ops.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {

using Words = Vec<int16_t>;
using Sums = Vec<int32_t>;
constexpr int kStep = kLanes<int16_t>;

HWY_INLINE Words signed_samples(const uint8_t* from) { return load_widened<int16_t>(from); }
HWY_INLINE Words signed_samples(const uint16_t* from) {
  return as<int16_t>(hn::Xor(load(from), splat<uint16_t>(0x8000)));
}

/// What moving samples into the signed range took from a sum.
template <class T>
int32_t centring_of(const int16_t* weights, int count) {
  uint32_t sum = 0;
  for (int i = 0; i < count; ++i) sum += weights[i];
  return static_cast<int32_t>(sizeof(T) == 1 ? 0 : sum << 15);
}

/// Sums for one vector of words, in the order that zipping leaves them.
struct ZippedSums {
  Sums low, high;

  HWY_INLINE void add(Words first, Words second, Words weights) {
    low += multiply_pairs(zip_low(first, second), weights);
    high += multiply_pairs(zip_high(first, second), weights);
  }
};

/// From sums to levels that are yet to be clamped. Unless the finish takes their magnitude, they have its
/// bias.
template <int kCount>
HWY_INLINE void scale_all(Sums (&sums)[kCount], const Finish& finish) {
  if (finish.absolute) {
#pragma GCC unroll 8
    for (Sums& sum : sums) sum = hn::Abs(sum) + splat<int32_t>(finish.bias);
  }
#pragma GCC unroll 8
  for (Sums& sum : sums) sum = shift_right(sum, finish.shift);
}

template <class T>
class Finisher {
 public:
  Finisher(const Finish& finish, int max_value, const Division& division = {})
      : finish_(finish), division_(division), max_value_(max_value) {}

  HWY_INLINE void store(const ZippedSums& sums, T* out, int count) const {
    if constexpr (sizeof(T) == 1) {
      store_up_to(
          hn::DemoteTo(hn::Rebind<uint8_t, Tag<int16_t>>(), pack_signed(scaled(sums.low), scaled(sums.high))),
          out, count);
    } else {
      store_up_to(hn::Min(pack(scaled(sums.low), scaled(sums.high)), splat<uint16_t>(max_value_)), out,
                  count);
    }
  }

  /// Four vectors in plain order, as `scale_all` takes them.
  HWY_INLINE void store(Sums (&sums)[4], T* out, int count) const {
    if (division_.scale == 0) {
      scale_all(sums, finish_);
    } else {
      divide_all(sums);
    }
    if constexpr (sizeof(T) == 1) {
      store_up_to(bytes_of(sums[0], sums[1], sums[2], sums[3]), out, count);
    } else {
      const auto maximum = splat<uint16_t>(max_value_);
      store_up_to(hn::Min(words_of(sums[0], sums[1]), maximum), out, count);
      store_up_to(hn::Min(words_of(sums[2], sums[3]), maximum), out + kStep, count - kStep);
    }
  }

 private:
  HWY_INLINE Sums scaled(Sums sum) const {
    return shift_right((finish_.absolute ? hn::Abs(sum) : sum) + splat<int32_t>(finish_.bias), finish_.shift);
  }
  /// A finish that comes before a division has no bias and no shift.
  HWY_INLINE void divide_all(Sums (&sums)[4]) const {
    if (finish_.absolute) {
#pragma GCC unroll 4
      for (Sums& sum : sums) sum = hn::Abs(sum);
    }
#pragma GCC unroll 4
    for (Sums& sum : sums)
      sum = truncated(hn::ConvertTo(Tag<float>(), sum) * splat<float>(division_.scale) +
                      splat<float>(division_.bias));
  }

  Finish finish_;
  Division division_;
  int max_value_;
};

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
#endif
