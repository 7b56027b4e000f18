// Dense convolution in byte weights, four taps to a lane: one instruction for those with dot products, and
// two without.
#include "kernels/support/simd_dispatch.h"

#include "kernels/convolve/bytes.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/convolve/bytes_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/convolve/tap_ring.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {
namespace {

template <bool kDot, int kGroups, int kRows, class Ring>
HWY_INLINE void sum_block(const Ring& ring, const RowsAhead<uint8_t, kRows>& ahead, int at, int height,
                          const TapGroups& groups, int rows_in_words, Sums (&sums)[kRows][kBlockVectors]) {
  if constexpr (kDot) {
    for_each_line<kRows>(height, [&]<int kFirst, int kLast>(int line) HWY_ATTR {
      ahead.template prefetch<kFirst, kLast>(at);
      add_line<kFirst, kLast, kGroups>(ring.line(line) + at, groups, line, sums,
                                       [](Sums sum, Sums taps, Sums weights)
                                           HWY_ATTR { return add_quads(sum, taps, weights); });
    });
  } else {
    Sums words[kRows][kBlockVectors];
    for_each_sum<kRows>([&](int y, int v) HWY_ATTR { words[y][v] = splat<int32_t>(0); });
    int room = rows_in_words;
    for_each_line<kRows>(height, [&]<int kFirst, int kLast>(int line) HWY_ATTR {
      ahead.template prefetch<kFirst, kLast>(at);
      add_line<kFirst, kLast, kGroups>(
          ring.line(line) + at, groups, line, words, [](Sums sum, Sums taps, Sums weights) HWY_ATTR {
            return in_register(
                as<int32_t>(as<int16_t>(sum) + multiply_pairs(as<uint8_t>(taps), as<int8_t>(weights))));
          });
      if (--room > 0 && kFirst < kRows - 1) return;
      room = rows_in_words;
      for_each_sum<kRows>([&](int y, int v) HWY_ATTR {
        sums[y][v] += multiply_pairs(as<int16_t>(words[y][v]), splat<int16_t>(1));
        words[y][v] = splat<int32_t>(0);
      });
    });
  }
}

/// `kSide` is 0 where the kernel's size is known only at run time.
template <bool kDot, int kSide>
__attribute__((flatten)) void byte_strip(const DenseJob& job, const Rect& strip) {
  constexpr int kGroups = (kSide + 3) / 4;
  constexpr int kRows = kMaxBlockRows, kCentre = kDot ? kQuadCentre : 0;
  const ByteWeights& bytes = *job.bytes;
  const int height = kSide != 0 ? kSide : job.height, rows_in_words = bytes.rows_in_words;
  const TapGroups groups{bytes.rows.data(), bytes.row_length, bytes.row_length / 4, 4 * job.source.channels};
  TapRing<uint8_t, 4, kCentre * 0x01010101U, kRows> ring(job, strip);
  for_each_block<uint8_t, kRows>(
      job, strip, ring, kCentre * bytes.total,
      [&](const auto& ahead, int at, Sums(&sums)[kRows][kBlockVectors])
          HWY_ATTR { sum_block<kDot, kGroups>(ring, ahead, at, height, groups, rows_in_words, sums); });
}

}  // namespace

bool in_bytes(const DenseJob& job, bool dot, const Rect& strip) {
  // Without dot products, a smaller kernel saves less than widening its sums costs.
  constexpr int kMinTaps = 49;
  if (job.height < kMaxBlockRows - 1 ||
      (!dot && (job.bytes->rows_in_words == 0 || job.width * job.height < kMinTaps)))
    return false;
  // Small kernels would spend much of their time in starting loops.
  const int side = job.width == job.height ? job.width : 0;
  (!dot        ? byte_strip<false, 0>
   : side == 5 ? byte_strip<kMayDotQuads, 5>
   : side == 7 ? byte_strip<kMayDotQuads, 7>
               : byte_strip<kMayDotQuads, 0>)(job, strip);
  return true;
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
bool keen::convolve_in_bytes(SimdLevel level, const DenseJob& job, const Rect& strip) {
  return KEEN_SIMD_PICK(level, in_bytes)(job, has_dot_products(level), strip);
}
#endif
