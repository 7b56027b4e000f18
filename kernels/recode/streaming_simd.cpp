#include "kernels/support/simd_dispatch.h"

#include <hwy/cache_control.h>

#include "kernels/recode/streaming.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/recode/streaming_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/support/simd_ops.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {

void stream_rows(const Plane& from, const Plane& to) {
  constexpr int kLine = 64;
  const int bytes = from.row_bytes();
  for (int y = 0; y < from.height; ++y) {
    const uint8_t* in = from.row(y);
    uint8_t* out = to.row(y);
    const int first = std::min(bytes, static_cast<int>(-reinterpret_cast<uintptr_t>(out) % kLine));
    const int end = first + (bytes - first) / kLine * kLine;
    std::memcpy(out, in, first);
    for (int i = first; i < end; i += kLanes<uint8_t>) hn::Stream(load(in + i), Tag<uint8_t>(), out + i);
    std::memcpy(out + end, in + end, bytes - end);
  }
  hwy::FlushStream();
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace keen {

void copy_past_caches(SimdLevel level, const Plane& from, const Plane& to) {
  if (level == SimdLevel::none) return Executor::reference().copy(from, to);
  KEEN_SIMD_PICK(level, stream_rows)(from, to);
}

}  // namespace keen
#endif
