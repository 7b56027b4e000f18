// Compiled once for each target, so the guard toggles.
#if defined(KEEN_LUMA_CHANNELS_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KEEN_LUMA_CHANNELS_H
#undef KEEN_LUMA_CHANNELS_H
#else
#define KEEN_LUMA_CHANNELS_H
#endif

#include "kernels/support/simd_ops.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {

/// Channels of 8-bit pixels, each widened.
template <int kChannels>
HWY_INLINE void load_channels(const uint8_t* pixels, Vec<uint16_t> (&channels)[4]) {
  const hn::Rebind<uint8_t, Tag<uint16_t>> narrow;
  hn::Vec<decltype(narrow)> v[4];
  if constexpr (kChannels == 1) v[0] = hn::LoadU(narrow, pixels);
  if constexpr (kChannels == 2) hn::LoadInterleaved2(narrow, pixels, v[0], v[1]);
  if constexpr (kChannels == 3) hn::LoadInterleaved3(narrow, pixels, v[0], v[1], v[2]);
  if constexpr (kChannels == 4) hn::LoadInterleaved4(narrow, pixels, v[0], v[1], v[2], v[3]);
  for (int i = 0; i < kChannels; ++i) channels[i] = hn::PromoteTo(Tag<uint16_t>(), v[i]);
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
#endif
