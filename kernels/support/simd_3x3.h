// Runs a 3 x 3 filter with nothing between source and target but registers: a few target rows come from two
// more source rows, a vector at a time. Such filters are nearly all memory traffic. Compiled once for each
// target, so the guard toggles.
#if defined(KEEN_SIMD_3X3_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KEEN_SIMD_3X3_H
#undef KEEN_SIMD_3X3_H
#else
#define KEEN_SIMD_3X3_H
#endif

#include "kernels/support/simd_ops.h"
#include "kernels/support/strips.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {

constexpr int kRowsAtOnce = 4;

/// A vector of samples, and those of the pixels to either side.
template <class T>
struct Neighbours {
  Vec<T> left, centre, right;
};

/// Gives a vector's worth of rows, with the border replicated.
template <class T, bool kAtEdge>
struct RowsAround {
  /// From 0 for the row above the first target row.
  HWY_INLINE Neighbours<T> operator()(int line) const {
    const T* own = rows[line] + at;
    const Vec<T> left = load(own - step), centre = load(own), right = load(own + step);
    if constexpr (!kAtEdge) return {in_register(left), centre, in_register(right)};
    return {
        hn::IfThenElse(hn::FirstN(Tag<T>(), std::max(0, step - at)), centre, left), centre,
        hn::IfThenElse(hn::FirstN(Tag<T>(), std::clamp(samples - step - at, 0, kLanes<T>)), right, centre)};
  }

  const T* const* rows;
  int at, step, samples;
};

/// `filter(rows_around, results)` makes `kRowsAtOnce` vectors.
template <class T, class Filter>
HWY_INLINE void filter_3x3(const WindowJob& job, const Rect& band, const Filter filter) {
  constexpr int kLines = kRowsAtOnce + 2, kStep = kLanes<T>;
  const Plane source = job.source;
  const int step = source.channels, samples = source.row_samples();
  const int begin = band.x * step, end = band.right() * step;
  // Loads reach a little past a row's ends, into its neighbours. Rows with none there are copied.
  const int copy_stride = samples + 2 * kStep;
  T* copies = thread_scratch().reserve<T>(kStep + kLines * copy_stride) + kStep;
  const auto rows_to_spare = static_cast<int>(
      ceil_div<ptrdiff_t>((kStep + step) * sizeof(T), std::max<ptrdiff_t>(1, std::abs(source.stride))));
  const ptrdiff_t source_ahead = kRowsAtOnce * source.stride / static_cast<int>(sizeof(T));
  const ptrdiff_t target_ahead = kRowsAtOnce * job.target.stride / static_cast<int>(sizeof(T));
  for (int y = band.y; y < band.bottom(); y += kRowsAtOnce) {
    const T* rows[kLines];
    for (int line = 0; line < kLines; ++line) {
      const int from = replicate(y + line - 1, source.height);
      rows[line] = source.row<T>(from);
      if (from >= rows_to_spare && from < source.height - rows_to_spare) continue;
      rows[line] = std::copy_n(rows[line], samples, copies + line * copy_stride) - samples;
    }
    T* outs[kRowsAtOnce];
    for (int i = 0; i < kRowsAtOnce; ++i) outs[i] = job.target.row<T>(std::min(y + i, band.bottom() - 1));
    const auto make = [&]<bool kAtEdge>(int at) HWY_ATTR __attribute__((always_inline)) {
      Vec<T> results[kRowsAtOnce];
      filter(RowsAround<T, kAtEdge>{rows, at, step, samples}, results);
      // Upwards, because rows past the band's end are its last row too.
#pragma GCC unroll 4
      for (int i = kRowsAtOnce - 1; i >= 0; --i) {
        store_up_to(results[i], outs[i] + at, kAtEdge ? end - at : kStep);
        __builtin_prefetch(rows[i + 2] + at + source_ahead);
        __builtin_prefetch(outs[i] + at + target_ahead, 1);
      }
    };
    // The last vector overlaps the one before, so that it is whole.
    const int last = std::max(begin, end - kStep), inner_end = std::min(last, samples - step - kStep + 1);
    for (int at = begin;; at += kStep) {
      for (; at >= step && at < inner_end; at += kStep) make.template operator()<false>(at);
      make.template operator()<true>(std::min(at, last));
      if (at >= last) break;
    }
  }
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
#endif
