// Medians of bytes from a coarse and a fine histogram for each column (Perreault and Hebert, 2007). They are
// kept cumulative, so that a search is one comparison. Compiled once for each target, so the guard toggles.
#if defined(KEEN_COLUMN_HISTOGRAMS_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KEEN_COLUMN_HISTOGRAMS_H
#undef KEEN_COLUMN_HISTOGRAMS_H
#else
#define KEEN_COLUMN_HISTOGRAMS_H
#endif

#include "kernels/median/median.h"
#include "kernels/support/simd_ops.h"
#include "kernels/support/strips.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {

constexpr int kBins = 16;

/// How many of a column's samples are in each bin or a lower one.
struct alignas(kBins) ColumnCounts {
  uint8_t up_to[kBins];
};

const hn::FixedTag<uint8_t, kBins> kColumnTag;

/// What one sample in `bin` adds to a column.
HWY_INLINE auto step_at(size_t bin) {
  static constexpr uint8_t kStep[2 * kBins] = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
                                               1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
  return hn::LoadU(kColumnTag, kStep + kBins - bin);
}

template <class V>
HWY_INLINE void add_to(ColumnCounts& counts, V change) {
  hn::Store(hn::Load(kColumnTag, counts.up_to) + change, kColumnTag, counts.up_to);
}

template <class V>
HWY_INLINE void take_from(ColumnCounts& counts, V change) {
  hn::Store(hn::Load(kColumnTag, counts.up_to) - change, kColumnTag, counts.up_to);
}

/// The sum of a window's columns, less 2^15, so that comparisons can be signed.
class WindowCounts {
 public:
  HWY_INLINE WindowCounts() {
    for (auto& part : parts_) part = hn::Set(Wide(), INT16_MIN);
  }
  HWY_INLINE void add(const ColumnCounts& column) {
    for (int i = 0; i < kParts; ++i) parts_[i] += widened(column, i);
  }
  HWY_INLINE void slide(const ColumnCounts& entering, const ColumnCounts& leaving) {
    for (int i = 0; i < kParts; ++i) parts_[i] += widened(entering, i) - widened(leaving, i);
  }
  /// Adds a vector of columns.
  template <class V>
  HWY_INLINE void add_all(V columns) {
    const hn::Half<hn::DFromV<V>> half;
    const hn::Repartition<int16_t, hn::DFromV<V>> words;
    const auto lower = hn::PromoteTo(words, hn::LowerHalf(half, columns));
    const auto upper = hn::PromoteTo(words, hn::UpperHalf(half, columns));
    if constexpr (sizeof(V) == 4 * kBins) {
      const hn::Half<decltype(words)> two_columns;
      parts_[0] += hn::LowerHalf(two_columns, lower + upper) + hn::UpperHalf(two_columns, lower + upper);
    } else {
      parts_[0] += lower;
      parts_[kParts - 1] += upper;
    }
  }
  /// The sample that has `rank` others below it.
  HWY_INLINE RankedBin find(int rank) const {
    alignas(64) int16_t below[2 * kBins];
    below[kBins - 1] = INT16_MIN;
    int bin = kBins;
#pragma GCC unroll 2
    for (int i = 0; i < kParts; ++i) {
      bin -= static_cast<int>(
          hn::CountTrue(Wide(), parts_[i] > hn::Set(Wide(), static_cast<int16_t>(rank + INT16_MIN))));
      hn::StoreU(parts_[i], Wide(), below + kBins + i * kBins / kParts);
    }
    return {bin, rank - (below[kBins - 1 + bin] - INT16_MIN)};
  }

 private:
  using Wide = hn::CappedTag<int16_t, kBins>;
  static constexpr int kParts = kLanes<int16_t> >= kBins ? 1 : 2;
  static HWY_INLINE hn::Vec<Wide> widened(const ColumnCounts& column, int part) {
    return hn::PromoteTo(Wide(),
                         hn::LoadU(hn::Rebind<uint8_t, Wide>(), column.up_to + part * kBins / kParts));
  }
  hn::Vec<Wide> parts_[kParts];
};

class ColumnHistograms {
 public:
  /// For `outputs` windows side by side. It uses the thread's scratch memory.
  HWY_INLINE ColumnHistograms(const MedianJob& job, int outputs)
      : width_(job.width),
        height_(job.height),
        rank_(job.rank()),
        outputs_(outputs),
        // Room for a vector to overrun, and bins that do not share cache sets.
        columns_((outputs + job.width + kPerVector) | 4),
        coarse_(thread_scratch().reserve<ColumnCounts>((kBins + 1) * columns_)),
        fine_(coarse_ + columns_) {
    std::fill_n(coarse_, (kBins + 1) * columns_, ColumnCounts{});
  }

  /// Takes in a row of samples that lie `step` apart, and drops `leaving` unless that is null.
  HWY_INLINE void slide_down(const uint8_t* entering, const uint8_t* leaving, ptrdiff_t step) const {
    ColumnCounts *const coarse = coarse_, *const fine = fine_;
    const size_t columns = columns_, used = outputs_ + width_ - 1;
    for (size_t x = 0; x < used && !leaving; ++x, entering += step) {
      const size_t value = *entering;
      add_to(coarse[x], step_at(value / kBins));
      add_to(fine[value / kBins * columns + x], step_at(value % kBins));
    }
#pragma GCC unroll 4
    for (size_t x = 0; x < used && leaving; ++x, entering += step, leaving += step) {
      const size_t value = *entering, old = *leaving;
      add_to(coarse[x], step_at(value / kBins) - step_at(old / kBins));
      add_to(fine[value / kBins * columns + x], step_at(value % kBins));
      take_from(fine[old / kBins * columns + x], step_at(old % kBins));
    }
  }

  /// Calls `found(x, RankedBin)` for each window.
  template <class Found>
  HWY_INLINE void search(Found found) const {
    const int vectors = ceil_div(width_, kPerVector);
    if (vectors * height_ > UINT8_MAX || vectors > kMaxVectors) return search_lazily(found);
    if (vectors <= 4 && vectors > 2)
      return vectors == 4 ? search_afresh<4>(4, found) : search_afresh<3>(3, found);
    search_afresh<0>(vectors, found);
  }

 private:
  static constexpr int kPerVector = kLanes<uint8_t> / kBins;
  /// Past this, adding up a window's columns takes longer than the branches that would avoid it.
  static constexpr int kMaxVectors = std::min(12, kWidestAfresh / kPerVector);

  /// `fine_window(bin, x)` sums the fine counts in that coarse bin. Where that has no branches, two passes
  /// over a batch are quicker than one, which would be a chain too long for the core to overlap.
  template <int kBatch, class FineWindow, class Found>
  HWY_INLINE void search_with(FineWindow fine_window, Found found) const {
    const ColumnCounts* const coarse = coarse_;
    const int width = width_, rank = rank_, outputs = outputs_;
    WindowCounts window;
    for (int x = 0; x < width; ++x) window.add(coarse[x]);
    const auto coarse_bin = [&](int x) HWY_ATTR {
      const RankedBin bin = window.find(rank);
      window.slide(coarse[x + width], coarse[x]);
      return bin;
    };
    const auto refine = [&](int x, RankedBin within) HWY_ATTR {
      const RankedBin fine = fine_window(within.bin, x).find(within.rank);
      found(x, RankedBin{within.bin * kBins + fine.bin, fine.rank});
    };
    if constexpr (kBatch == 1) {
      for (int x = 0; x < outputs; ++x) refine(x, coarse_bin(x));
    } else {
      RankedBin bins[kBatch];
      for (int first = 0; first < outputs; first += kBatch) {
        const int end = std::min(outputs, first + kBatch);
#pragma GCC unroll 4
        for (int x = first; x < end; ++x) bins[x - first] = coarse_bin(x);
#pragma GCC unroll 4
        for (int x = first; x < end; ++x) refine(x, bins[x - first]);
      }
    }
  }

  /// A small window's columns are a few vectors, whose counts add up within a byte. There is no branch.
  template <int kVectors, class Found>
  HWY_INLINE void search_afresh(int vectors, Found found) const {
    const ColumnCounts* const fine = fine_;
    const ptrdiff_t columns = columns_, last = (kVectors != 0 ? kVectors : vectors) - 1;
    const auto in_window = hn::FirstN(Tag<uint8_t>(), (width_ - last * kPerVector) * kBins);
    search_with<64>(
        [&](int bin, int x) HWY_ATTR {
          const auto* own = reinterpret_cast<const uint8_t*>(fine + bin * columns + x);
          auto sum = hn::IfThenElseZero(in_window, load(own + last * kLanes<uint8_t>));
#pragma GCC unroll 4
          for (ptrdiff_t i = 0; i < last; ++i) sum += load(own + i * kLanes<uint8_t>);
          WindowCounts counts;
          counts.add_all(sum);
          return counts;
        },
        found);
  }

  /// A bin's window is brought up to date only when needed, so the cost is the same at any size.
  template <class Found>
  HWY_INLINE void search_lazily(Found found) const {
    const ColumnCounts* const fine = fine_;
    const int columns = columns_, width = width_;
    WindowCounts windows[kBins];
    int positions[kBins];
    std::fill_n(positions, kBins, -width);
    search_with<1>(
        [&](int bin, int x) HWY_ATTR {
          const ColumnCounts* own = fine + bin * columns;
          WindowCounts counts;
          if (2 * (x - positions[bin]) > width) {
            for (int i = 0; i < width; ++i) counts.add(own[x + i]);
          } else {
            counts = windows[bin];
            for (int i = positions[bin]; i < x; ++i) counts.slide(own[i + width], own[i]);
          }
          positions[bin] = x;
          windows[bin] = counts;
          return counts;
        },
        found);
  }

  int width_, height_, rank_, outputs_, columns_;
  ColumnCounts *coarse_, *fine_;  ///< `fine_` has the columns of each coarse bin in turn
};

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
#endif
