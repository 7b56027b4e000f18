// Vectors of 16-bit levels. Compiled once for each target, so the guard toggles.
#if defined(KEEN_INSPECT_LANES_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KEEN_INSPECT_LANES_H
#undef KEEN_INSPECT_LANES_H
#else
#define KEEN_INSPECT_LANES_H
#endif

#include "common/image.h"
#include "kernels/support/simd_ops.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {

using Levels = Vec<int16_t>;
constexpr int kStep = kLanes<int16_t>;

HWY_INLINE Levels all(int value) { return splat<int16_t>(value); }
HWY_INLINE Levels scaled(Levels values, Levels fractions) { return hn::MulFixedPoint15(values, fractions); }
HWY_INLINE Levels within(Levels values, int low, int high) {
  return hn::Min(hn::Max(values, all(low)), all(high));
}

/// Two vectors of values that fit 16 bits as one, in plain order.
HWY_INLINE Levels narrowed(Vec<int32_t> first, Vec<int32_t> second) {
  return hn::ConcatEven(Tag<int16_t>(), as<int16_t>(second), as<int16_t>(first));
}

/// Aligned samples of this thread's own, until the next call. They hold anything.
inline int16_t* scratch_row(int count) {
  thread_local AlignedBytes bytes;
  return bytes.reserve<int16_t>(count);
}

/// Stores `body(x)` along a row, and nothing past its end.
template <class Body>
HWY_INLINE void fill_row(int16_t* row, int width, Body body) {
  int x = 0;
  for (; x + kStep <= width; x += kStep) store(body(x), row + x);
  if (x < width) store_up_to(body(x), row + x, width - x);
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
#endif
