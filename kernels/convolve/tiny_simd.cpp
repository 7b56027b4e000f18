// 3 x 3 kernels, all in registers. Taps are multiplied in pairs, into sums twice as wide as the samples, so
// each vector is done as two halves.
#include "kernels/support/simd_dispatch.h"

#include "kernels/convolve/tiny.h"
#include "kernels/support/strips.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/convolve/tiny_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/convolve/simd_sums.h"
#include "kernels/support/simd_3x3.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {
namespace {

/// Two vectors of pairs, which between them hold the three taps of one half's samples.
template <class V>
struct TapPairs {
  V first, second;
};

/// In grey rows the taps are side by side already: the halves are the even and the odd pixels.
template <class T, bool kGrey>
struct Halves {
  using Weight = std::make_signed_t<T>;

  static HWY_INLINE TapPairs<Vec<T>> samples(const Neighbours<T>& row, int half) {
    if constexpr (kGrey) return {row.left, row.right};
    if (half == 0) return {zip_low(row.left, row.centre), zip_low(row.right, row.right)};
    return {zip_high(row.left, row.centre), zip_high(row.right, row.right)};
  }

  template <class W>
  static HWY_INLINE TapPairs<Vec<Weight>> weights(const W* taps, int half) {
    const auto pair = [](int a, int b) HWY_ATTR { return zip_low(splat<Weight>(a), splat<Weight>(b)); };
    if (kGrey && half == 1) return {pair(0, taps[0]), pair(taps[1], taps[2])};
    return {pair(taps[0], taps[1]), pair(taps[2], 0)};
  }

  /// Of the two halves after packing.
  static HWY_INLINE Vec<T> in_order(Vec<T> packed) {
    if constexpr (!kGrey) return packed;
    alignas(16) static constexpr auto kOrder = [] {
      std::array<uint8_t, 16> order{};
      for (size_t i = 0; i < 16; ++i)
        order[i] = i / sizeof(T) % 2 * 8 + i / sizeof(T) / 2 * sizeof(T) + i % sizeof(T);
      return order;
    }();
    return as<T>(hn::TableLookupBytes(as<uint8_t>(packed), hn::LoadDup128(Tag<uint8_t>(), kOrder.data())));
  }
};

/// What the multiples of the row are, in a kernel that has them.
enum class Down { none, ones, binomial, any };

template <bool kGrey, Down kDown>
class ByteFilter {
  using Layout = Halves<uint8_t, kGrey>;

 public:
  HWY_INLINE explicit ByteFilter(const TinyWeights& tiny)
      : bias_(splat<int16_t>(tiny.bias)),
        multiplier_(splat<int16_t>(tiny.multiplier)),
        absolute_(tiny.absolute),
        multiplies_(tiny.multiplier != 0),
        shift_(tiny.shift) {
    for (int row = 0; row < 3; ++row) {
      down_[row] = splat<int16_t>(tiny.down[row]);
      for (const int half : {0, 1})
        weights_[row][half] = Layout::weights(kDown == Down::none ? tiny.weights[row] : tiny.across, half);
    }
  }

  template <class Rows>
  HWY_INLINE void operator()(const Rows& rows, Vec<uint8_t> (&results)[kRowsAtOnce]) const {
    Words sums[2 * kRowsAtOnce], across[kRowsAtOnce + 2][2];
#pragma GCC unroll 6
    for (int line = 0; line < kRowsAtOnce + 2; ++line) {
      const Neighbours<uint8_t> row = rows(line);
#pragma GCC unroll 2
      for (int half = 0; half < 2; ++half) {
        const auto [first, second] = Layout::samples(row, half);
#pragma GCC unroll 3
        for (int tap = 0; tap < (kDown == Down::none ? 3 : 1); ++tap) {
          const auto& weights = weights_[tap][kGrey ? half : 0];
          across[line][half] = multiply_pairs(first, weights.first) + multiply_pairs(second, weights.second);
          const int y = line - tap;
          if (kDown == Down::none && y >= 0 && y < kRowsAtOnce)
            sums[2 * y + half] =
                tap == 0 ? across[line][half] : in_register(sums[2 * y + half] + across[line][half]);
        }
        if (kDown != Down::none && line >= 2)
          sums[2 * (line - 2) + half] =
              sum_down(across[line - 2][half], across[line - 1][half], across[line][half], line);
      }
    }
    const auto change_all = [&](auto change) HWY_ATTR __attribute__((always_inline)) {
#pragma GCC unroll 8
      for (Words& sum : sums) sum = change(sum);
    };
    if (absolute_) change_all([](Words sum) HWY_ATTR { return hn::Abs(sum); });
    change_all([&](Words sum) HWY_ATTR { return sum + bias_; });
    if (multiplies_) change_all([&](Words sum) HWY_ATTR { return hn::MulHigh(sum, multiplier_); });
    if (shift_ != 0) change_all([&](Words sum) HWY_ATTR { return shift_right(sum, shift_); });
#pragma GCC unroll 4
    for (int y = 0; y < kRowsAtOnce; ++y) results[y] = Layout::in_order(pack(sums[2 * y], sums[2 * y + 1]));
  }

 private:
  /// Grouped so that neighbouring rows share a sum.
  HWY_INLINE Words sum_down(Words a, Words b, Words c, int line) const {
    if constexpr (kDown == Down::ones) return line % 2 == 0 ? a + (b + c) : (a + b) + c;
    if constexpr (kDown == Down::binomial) return (a + b) + (b + c);
    return a * down_[0] + b * down_[1] + c * down_[2];
  }

  TapPairs<Vec<int8_t>> weights_[3][2] = {};
  Words down_[3], bias_, multiplier_;
  bool absolute_, multiplies_;
  int shift_;
};

HWY_INLINE Neighbours<uint16_t> centred(const Neighbours<uint16_t>& row) {
  const auto half = splat<uint16_t>(0x8000);
  return {hn::Xor(row.left, half), hn::Xor(row.centre, half), hn::Xor(row.right, half)};
}

/// The separable kernel's own arithmetic.
template <bool kGrey, bool kDot>
class DeepFilter {
  using Layout = Halves<uint16_t, kGrey>;

 public:
  HWY_INLINE explicit DeepFilter(const SeparableJob& job)
      : across_{Layout::weights(job.across.weights, 0), Layout::weights(job.across.weights, 1)},
        upper_(zip_low(splat<int16_t>(job.down.weights[0]), splat<int16_t>(job.down.weights[1]))),
        lower_(zip_low(splat<int16_t>(0), splat<int16_t>(job.down.weights[2]))),
        across_start_(splat<int32_t>(job.across.start) +
                      splat<int32_t>(centring_of<uint16_t>(job.across.weights, 3))),
        down_start_(splat<int32_t>(job.down.start) +
                    splat<int32_t>(job.finish.absolute ? 0 : job.finish.bias)),
        middle_shift_(job.middle_shift),
        finish_(job.finish),
        max_value_(job.target.max_value()) {}

  template <class Rows>
  HWY_INLINE void operator()(const Rows& rows, Vec<uint16_t> (&results)[kRowsAtOnce]) const {
    Words above = middle(rows(0)), centre = middle(rows(1));
    Sums sums[2 * kRowsAtOnce];
#pragma GCC unroll 4
    for (int y = 0; y < kRowsAtOnce; ++y) {
      const Words below = middle(rows(y + 2));
      const auto down = [&](Words upper, Words lower) HWY_ATTR {
        return add_pairs<kDot>(add_pairs<kDot>(down_start_, upper, upper_), lower, lower_);
      };
      sums[2 * y] = down(zip_low(above, centre), zip_low(centre, below));
      sums[2 * y + 1] = down(zip_high(above, centre), zip_high(centre, below));
      above = centre;
      centre = below;
    }
    scale_all(sums, finish_);
#pragma GCC unroll 4
    for (int y = 0; y < kRowsAtOnce; ++y) results[y] = Layout::in_order(pack(sums[2 * y], sums[2 * y + 1]));
    if (max_value_ == UINT16_MAX) return;
#pragma GCC unroll 4
    for (Vec<uint16_t>& result : results) result = hn::Min(result, splat<uint16_t>(max_value_));
  }

 private:
  HWY_INLINE Words middle(const Neighbours<uint16_t>& row) const {
    const auto across = [&](int half) HWY_ATTR {
      const auto [first, second] = Layout::samples(centred(row), half);
      const Sums sum = add_pairs<kDot>(across_start_, as<int16_t>(first), across_[half].first);
      return shift_right(add_pairs<kDot>(sum, as<int16_t>(second), across_[half].second), middle_shift_);
    };
    return pack_signed(across(0), across(1));
  }

  TapPairs<Words> across_[2];
  Words upper_, lower_;
  Sums across_start_, down_start_;
  int middle_shift_;
  Finish finish_;
  int max_value_;
};

/// As `Halves`, for bytes that are widened to words, and summed in 32 bits. The outer taps are one pair.
template <bool kGrey>
struct Quarters {
  static HWY_INLINE TapPairs<Words> samples(const Neighbours<uint8_t>& row, int quarter) {
    if constexpr (kGrey) {
      // The even or the odd bytes of a load are pairs two pixels apart. These start 1 before a lane's first
      // pixel, at it, and 1 and 2 after it.
      const auto from = [&](int start) HWY_ATTR {
        const auto bytes = as<uint16_t>(start < 2 ? row.left : row.right);
        return as<int16_t>(start % 2 == 0 ? hn::And(bytes, splat<uint16_t>(0xFF)) : hn::ShiftRight<8>(bytes));
      };
      return {from(quarter), from(1 + quarter % 2)};
    } else {
      const auto zip = [](int high, auto a, auto b)
                           HWY_ATTR { return high != 0 ? zip_high(a, b) : zip_low(a, b); };
      const auto zero = splat<uint8_t>(0);
      const Words centres = as<int16_t>(zip(quarter / 2, row.centre, zero));
      return {as<int16_t>(zip(quarter % 2, zip(quarter / 2, row.left, row.right), zero)),
              zip(quarter % 2, centres, centres)};
    }
  }

  static HWY_INLINE TapPairs<Words> weights(const int16_t* taps, int quarter) {
    const Words centre = splat<int16_t>(taps[1]), zero = splat<int16_t>(0);
    return {zip_low(splat<int16_t>(taps[0]), splat<int16_t>(taps[2])),
            kGrey && quarter >= 2 ? zip_low(zero, centre) : zip_low(centre, zero)};
  }

  static HWY_INLINE Vec<uint8_t> in_order(Vec<uint8_t> packed) {
    alignas(16) static constexpr uint8_t kOrder[] = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    return kGrey ? hn::TableLookupBytes(packed, hn::LoadDup128(Tag<uint8_t>(), kOrder)) : packed;
  }
};

/// The dense kernel's own arithmetic. Bytes with scaled rows are too rare to come here.
template <class T, bool kGrey, bool kDot>
class DenseFilter {
  static constexpr bool kDeep = sizeof(T) > 1;
  static constexpr int kParts = 4 / sizeof(T);
  using Layout = std::conditional_t<kDeep, Halves<T, kGrey>, Quarters<kGrey>>;

 public:
  HWY_INLINE explicit DenseFilter(const DenseJob& job)
      : finish_(job.finish), max_value_(job.target.max_value()) {
    for (int row = 0; row < 3; ++row) {
      for (const int half : {0, 1}) weights_[row][half] = Layout::weights(job.row(row), half * kParts / 2);
      centring_[row] = splat<int32_t>(centring_of<T>(job.row(row), 3));
      shifts_[row] = job.shifts[row];
    }
  }

  template <class Rows>
  HWY_INLINE void operator()(const Rows& rows, Vec<T> (&results)[kRowsAtOnce]) const {
    const Sums start = splat<int32_t>(finish_.absolute ? 0 : finish_.bias);
    Sums sums[kRowsAtOnce][kParts];
#pragma GCC unroll 6
    for (int line = 0; line < kRowsAtOnce + 2; ++line) {
      Neighbours<T> row = rows(line);
      if constexpr (kDeep) row = centred(row);
#pragma GCC unroll 4
      for (int part = 0; part < kParts; ++part) {
        const auto [first, second] = Layout::samples(row, part);
#pragma GCC unroll 3
        for (int tap = 0; tap < 3; ++tap) {
          if (line < tap || line - tap >= kRowsAtOnce) continue;
          const auto& weights = weights_[tap][kGrey ? 2 * part / kParts : 0];
          Sums& sum = sums[line - tap][part];
          const Sums before = tap == 0 ? start : sum;
          sum = add_pairs<kDot>(kDeep ? centring_[tap] : before, as<int16_t>(first), weights.first);
          sum = add_pairs<kDot>(sum, as<int16_t>(second), weights.second);
          if constexpr (kDeep) sum = before + shift_right(sum, shifts_[tap]);
        }
      }
      if (line >= 2) results[line - 2] = finished(sums[line - 2]);
    }
  }

 private:
  HWY_INLINE Vec<T> finished(Sums (&sums)[kParts]) const {
    scale_all(sums, finish_);
    if constexpr (kDeep) {
      return Layout::in_order(hn::Min(pack(sums[0], sums[1]), splat<uint16_t>(max_value_)));
    } else {
      return Layout::in_order(pack(pack_signed(sums[0], sums[1]), pack_signed(sums[2], sums[3])));
    }
  }

  TapPairs<Words> weights_[3][2] = {};
  Sums centring_[3];
  int shifts_[3];
  Finish finish_;
  int max_value_;
};

template <bool kGrey, Down kDown>
void byte_band(const WindowJob& job, const TinyWeights& tiny, const Rect& band) {
  filter_3x3<uint8_t>(job, band, ByteFilter<kGrey, kDown>(tiny));
}

template <bool kGrey>
void byte_band(const WindowJob& job, const TinyWeights& tiny, const Rect& band) {
  const auto down_is = [&](int a, int b, int c) {
    return tiny.down[0] == a && tiny.down[1] == b && tiny.down[2] == c;
  };
  (down_is(0, 0, 0)   ? byte_band<kGrey, Down::none>
   : down_is(1, 1, 1) ? byte_band<kGrey, Down::ones>
   : down_is(1, 2, 1) ? byte_band<kGrey, Down::binomial>
                      : byte_band<kGrey, Down::any>)(job, tiny, band);
}

template <bool kGrey, bool kDot>
void wide_band(const SeparableJob& job, const Rect& band) {
  filter_3x3<uint16_t>(job, band, DeepFilter<kGrey, kDot>(job));
}

template <bool kGrey, bool kDot>
void wide_band(const DenseJob& job, const Rect& band) {
  if (job.source.bits > 8) return filter_3x3<uint16_t>(job, band, DenseFilter<uint16_t, kGrey, kDot>(job));
  filter_3x3<uint8_t>(job, band, DenseFilter<uint8_t, kGrey, kDot>(job));
}

}  // namespace

void tiny_band(const WindowJob& job, const TinyWeights& tiny, const Rect& band) {
  job.source.channels == 1 ? byte_band<true>(job, tiny, band) : byte_band<false>(job, tiny, band);
}

/// With sums of 32 bits.
template <class Job>
void wide_tiny_band(const Job& job, bool dot, const Rect& band) {
  if (job.source.channels == 1)
    return dot ? wide_band<true, kMayDotPairs>(job, band) : wide_band<true, false>(job, band);
  dot ? wide_band<false, kMayDotPairs>(job, band) : wide_band<false, false>(job, band);
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace keen {

void run_tiny(const Executor& executor, const WindowJob& job, const TinyWeights& tiny) {
  const auto band = KEEN_SIMD_PICK(executor.simd, tiny_band);
  for_each_strip(executor, job, kMaxSide, 3, [&](const Rect& area) { band(job, tiny, area); });
}

template <class Job>
void run_wide_tiny(const Executor& executor, const Job& job) {
  const auto band = KEEN_SIMD_PICK(executor.simd, wide_tiny_band<Job>);
  for_each_strip(executor, job, kMaxSide, 3,
                 [&](const Rect& area) { band(job, has_dot_products(executor.simd), area); });
}

template void run_wide_tiny(const Executor&, const DenseJob&);
template void run_wide_tiny(const Executor&, const SeparableJob&);

}  // namespace keen
#endif
