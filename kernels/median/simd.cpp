// Small medians by networks. Past 3 x 3, a strip keeps its last rows, each sorted across the window, in a
// ring.
#include "kernels/support/simd_dispatch.h"

#include "kernels/median/median.h"
#include "kernels/median/network.h"
#include "kernels/support/strips.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/median/simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/support/simd_3x3.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {
namespace {

template <class V>
HWY_INLINE V smaller(V a, V b) {
  return hn::Min(a, b);
}
template <class V>
HWY_INLINE V larger(V a, V b) {
  return hn::Max(a, b);
}

#define KEEN_NETWORK_FUNCTION HWY_INLINE
#include "kernels/median/apply_network.h"

/// Intel's cores have one port for minima and maxima of 512 bits, and a second for logic. Others are only
/// slowed by the longer chains.
struct ByLogic {
  template <class V>
  static HWY_INLINE V the_other(V a, V b, V one) {
    return hn::Xor3(a, b, one);
  }
};

template <class T, int kSize, class Exchange>
HWY_INLINE void sort_row(const T* in, int step, Vec<T>* sorted) {
  Vec<T> wires[kSize];
#pragma GCC unroll 9
  for (int i = 0; i < kSize; ++i) wires[i] = load(in + i * step);
  run_network<network::SortRow<kSize>, Exchange>(wires, sorted);
}

template <class T, class Exchange>
struct Median3x3 {
  template <class Rows>
  HWY_INLINE void operator()(const Rows& rows, Vec<T> (&results)[kRowsAtOnce]) const {
    Vec<T> sorted[kRowsAtOnce + 2][3];
#pragma GCC unroll 6
    for (int line = 0; line < kRowsAtOnce + 2; ++line) {
      const Neighbours<T> row = rows(line);
      Vec<T> wires[] = {row.left, row.right, row.centre};
      run_network<network::SortRow<3>, Exchange>(wires, sorted[line]);
      if (line < 3 || line % 2 == 0) continue;
      Vec<T> shared[6], middle[4];
#pragma GCC unroll 6
      for (int i = 0; i < 6; ++i) shared[i] = sorted[line - 2 + i / 3][i % 3];
      run_network<network::SharedMiddle<3>, Exchange>(shared, middle);
      results[line - 3] = median_with_row<3>(middle, sorted[line - 3]);
      results[line - 2] = median_with_row<3>(middle, sorted[line]);
    }
  }
};

template <class T, int kSize, class Exchange>
void network_strip(const MedianJob& job, const Rect& strip) {
  constexpr int kRadius = kSize / 2;
  constexpr int kKept = kSize - 1;
  const int step = job.source.channels;
  const int samples = strip.width * step;
  const int vectors = ceil_div(samples, kLanes<T>);
  const BorderedRows<T> even(job.source, strip.x - kRadius, strip.width + kKept, kKept * step + kLanes<T>, 0);
  const BorderedRows<T> odd(job.source, strip.x - kRadius, strip.width + kKept, kKept * step + kLanes<T>, 1);
  using Column = Vec<T>[kKept][kSize];
  auto* ring = thread_scratch().reserve<Column>(vectors);
  for (int row = 0; row < kKept; ++row) {
    const auto in = even.row(strip.y - kRadius + row);
    for (int i = 0; i < vectors; ++i) sort_row<T, kSize, Exchange>(in.at(i * kLanes<T>), step, ring[i][row]);
  }

  for (int y = strip.y, oldest = 0; y < strip.bottom(); y += 2, oldest = (oldest + 2) % kKept) {
    const auto last_shared = even.row(y + kRadius);
    const auto lowest = odd.row(y + kRadius + 1);
    T* upper = job.target.row<T>(y) + strip.x * step;
    T* lower = job.target.row<T>(std::min(y + 1, strip.bottom() - 1)) + strip.x * step;
    for (int i = 0, at = 0; i < vectors; ++i, at += kLanes<T>) {
      // The order of the shared rows does not matter. The two new rows take the places of the two oldest.
      Vec<T> top[kSize], bottom[kSize], shared[kKept * kSize], middle[kSize + 1];
      sort_row<T, kSize, Exchange>(last_shared.at(at), step, shared);
      sort_row<T, kSize, Exchange>(lowest.at(at), step, bottom);
#pragma GCC unroll 9
      for (int j = 0; j < kSize; ++j) {
        top[j] = ring[i][oldest][j];
#pragma GCC unroll 8
        for (int row = 1; row < kKept; ++row) shared[row * kSize + j] = ring[i][(oldest + row) % kKept][j];
        ring[i][oldest][j] = shared[j];
        ring[i][oldest + 1][j] = bottom[j];
      }
      run_network<network::SharedMiddle<kSize>, Exchange>(shared, middle);
      const Vec<T> upper_median = median_with_row<kSize>(middle, top);
      // In this order, because a strip's odd last row is both.
      store_up_to(median_with_row<kSize>(middle, bottom), lower + at, samples - at);
      store_up_to(upper_median, upper + at, samples - at);
      __builtin_prefetch(upper + at + last_shared.two_rows, 1);
      __builtin_prefetch(lower + at + last_shared.two_rows, 1);
    }
  }
}

template <class Exchange>
void exchange_strip(const MedianJob& job, const Rect& strip) {
  with_sample_type(job.source, [&]<class T>(T) HWY_ATTR {
    with_network_size(job, [&](auto size) HWY_ATTR {
      if constexpr (size == 3) {
        filter_3x3<T>(job, strip, Median3x3<T, Exchange>());
      } else {
        network_strip<T, size, Exchange>(job, strip);
      }
    });
  });
}

}  // namespace

void median_strip(const MedianJob& job, const Rect& strip) {
#if HWY_TARGET == HWY_AVX3
  if (__builtin_cpu_is("intel")) return exchange_strip<ByLogic>(job, strip);
#endif
  exchange_strip<ByMaximum>(job, strip);
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
void keen::MedianKernel::simd(const Executor& executor, const MedianJob& job) {
  if (!job.suits_a_network()) {
    if (job.source.bits > 8) return median_by_ranks(executor, job);
    return job.width * job.height <= UINT8_MAX ? median_by_levels(executor, job)
                                               : median_by_histograms(executor, job);
  }
  const auto strip = KEEN_SIMD_PICK(executor.simd, median_strip);
  const int width =
      job.width == 3 ? kMaxSide : strip_width_for(job.width * (job.width - 1) * job.source.pixel_bytes());
  for_each_strip(executor, job, width, job.height, [&](const Rect& area) { strip(job, area); });
}
#endif
