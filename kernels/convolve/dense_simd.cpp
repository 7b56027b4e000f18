// Dense convolution in 16-bit weights. The floor is the multiply-add rate: for each vector of sums and two
// taps, one instruction with dot products and two without.
#include "kernels/support/simd_dispatch.h"

#include "kernels/convolve/bytes.h"
#include "kernels/convolve/tiny.h"
#include "kernels/support/strips.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/convolve/dense_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/convolve/tap_ring.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {
namespace {

/// As `add_line`, for rows that have scales of their own.
template <int kFirst, int kLast, int kRows, class Add>
HWY_INLINE void add_scaled_line(const int32_t* taps, const TapGroups& groups, int row,
                                const int32_t* centring, const int16_t* shifts,
                                Sums (&sums)[kRows][kBlockVectors], Add add) {
  Sums part[kRows][kBlockVectors];
  for_each_sum<kRows>([&](int y, int v) HWY_ATTR {
    if (y >= kFirst && y <= kLast) part[y][v] = in_register(splat<int32_t>(centring[row - y]));
  });
  add_line<kFirst, kLast, 0>(taps, groups, row, part, add);
#pragma GCC unroll 6
  for (int y = kFirst; y <= kLast; ++y) {
    const int shift = shifts[row - y];
    if (HWY_UNLIKELY(shift < 0))
      for_each_sum<1>([&](int, int v) HWY_ATTR { part[y][v] = hn::ShiftLeftSame(part[y][v], -shift); });
    for_each_sum<1>([&](int, int v) HWY_ATTR {
      sums[y][v] = add_in_place(sums[y][v], shift_right(part[y][v], std::max(shift, 0)));
    });
  }
}

/// `kSide` is 0 where the kernel's size is known only at run time.
template <class T, bool kScaledRows, bool kDot, int kRows = kMaxBlockRows, int kSide = 0>
__attribute__((flatten)) void dense_strip(const DenseJob& job, const Rect& strip) {
  constexpr int kGroups = (kSide + 1) / 2;
  const int height = kSide != 0 ? kSide : job.height, layers = kScaledRows ? job.layers : 1;
  const TapGroups groups{job.row(0), job.row_length() * ptrdiff_t{2}, job.width / 2 + 1,
                         2 * job.source.channels};
  const int16_t* shifts = job.shifts;
  TapRing<T, 2, sizeof(T) == 1 ? 0 : 0x80008000, kRows> ring(job, strip);
  int32_t centring[3 * kMaxKernelSide];
  uint32_t start = 0;
  for (int row = 0; row < layers * height; ++row) {
    centring[row] = centring_of<T>(job.row(row), job.width);
    if (!kScaledRows) start += centring[row];
  }
  const auto add = [](Sums sums, Sums taps, Sums weights)
                       HWY_ATTR { return add_pairs<kDot>(sums, as<int16_t>(taps), as<int16_t>(weights)); };

  for_each_block<T, kRows>(
      job, strip, ring, start, [&](const auto& ahead, int at, Sums(&sums)[kRows][kBlockVectors]) HWY_ATTR {
        for (int layer = 0; layer < layers; ++layer) {
          for_each_line<kRows>(height, [&]<int kFirst, int kLast>(int line) HWY_ATTR {
            ahead.template prefetch<kFirst, kLast>(at);
            const int row = layer * height + line;
            if constexpr (kScaledRows) {
              add_scaled_line<kFirst, kLast>(ring.line(line) + at, groups, row, centring, shifts, sums, add);
            } else {
              add_line<kFirst, kLast, kGroups>(ring.line(line) + at, groups, row, sums, add);
            }
          });
        }
      });
}

template <bool kDot>
void dense_strip(const DenseJob& job, const Rect& strip) {
  // A low kernel has too few rows for a tall block. Its shifts are 0.
  const bool scaled = job.scaled_rows || job.height < kMaxBlockRows - 1;
  // Low blocks of small kernels would spend much of their time in starting loops.
  if constexpr (kMaxBlockRows == 2) {
    const int side = !scaled && job.source.bits == 8 && job.width == job.height ? job.width : 0;
    if (side == 5) return dense_strip<uint8_t, false, kDot, 2, 5>(job, strip);
    if (side == 7) return dense_strip<uint8_t, false, kDot, 2, 7>(job, strip);
  }
  // Scaled rows need a second set of sums. A tall block keeps that in memory, which only long rows repay.
  constexpr int kMinWidthForTall = 11;
  if (scaled && job.source.bits > 8 && job.width >= kMinWidthForTall && job.height >= kMaxBlockRows - 1)
    return dense_strip<uint16_t, true, kDot>(job, strip);
  with_sample_type(job.source, [&]<class T>(T) {
    (scaled ? dense_strip<T, true, kDot, 2> : dense_strip<T, false, kDot>)(job, strip);
  });
}

}  // namespace

void dense(const DenseJob& job, bool dot, const Rect& strip) {
  dot ? dense_strip<kMayDotPairs>(job, strip) : dense_strip<false>(job, strip);
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
void keen::DenseKernel::simd(const Executor& executor, const DenseJob& job) {
  if (job.is_plain_3x3() && (job.source.bits > 8 || !job.scaled_rows)) return run_wide_tiny(executor, job);
  const auto strip = KEEN_SIMD_PICK(executor.simd, dense);
  // A grey ring of this width about fills the first-level cache. Narrower strips cost more in their edges.
  constexpr int kGreyStripWidth = 512, kColourStripWidth = 320;
  const int width = job.source.channels == 1 ? kGreyStripWidth : kColourStripWidth;
  for_each_strip(executor, job, width, job.height, [&](const Rect& area) {
    if (!job.bytes || !convolve_in_bytes(executor.simd, job, area))
      strip(job, has_dot_products(executor.simd), area);
  });
}
#endif
