// Column sums run down the rows. Along a row their prefix sums are taken in registers, a channel at a time,
// and a box is the difference of two of those, which is right modulo 2^32.
#include "kernels/support/simd_dispatch.h"

#include "kernels/blur/box.h"
#include "kernels/support/strips.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/blur/simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/support/simd_ops.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {
namespace {

using Sums = Vec<uint32_t>;
constexpr int kStep = kLanes<uint32_t>;

/// Prefix sums of interleaved channels, carried from vector to vector.
template <int kChannels>
class PrefixSums {
 public:
  PrefixSums() {
    for (int i = 0; i < kStep; ++i) from_last_[i] = kStep - kChannels + i % kChannels;
  }

  HWY_INLINE Sums next(Sums values) {
    const auto last_of = [&](Sums sums) HWY_ATTR {
      return hn::TableLookupLanes(sums, hn::SetTableIndices(Tag<uint32_t>(), from_last_));
    };
    const Sums own = within<kChannels>(values);
    const Sums sums = own + carry_;
    // Where channels keep their lanes, the next vector need not wait for a permutation.
    carry_ = kStep % kChannels == 0 ? carry_ + last_of(own) : last_of(sums);
    return sums;
  }

 private:
  template <int kDistance>
  static HWY_INLINE Sums within(Sums values) {
    if constexpr (kDistance >= kStep) {
      return values;
    } else {
      return within<2 * kDistance>(values + slide_up<kDistance>(values));
    }
  }

  int32_t from_last_[kStep];
  Sums carry_ = splat<uint32_t>(0);
};

HWY_INLINE Vec<int32_t> means(Sums sums, Sums reciprocal) {
  // The 64-bit products of the even lanes and of the odd.
  const auto half = splat<uint64_t>(1U << 31);
  const auto even = hn::MulEven(sums, reciprocal) + half;
  const auto odd = hn::MulEven(as<uint32_t>(hn::ShiftRight<32>(as<uint64_t>(sums))), reciprocal) + half;
  return as<int32_t>(hn::OddEven(as<uint32_t>(odd), as<uint32_t>(hn::ShiftRight<32>(even))));
}

template <class T, int kChannels>
void box_band(const BoxJob& job, const Rect& band) {
  // One pixel more on the left, since a box is the difference from the prefix before it.
  const int left = band.x - job.width / 2 - 1;
  const int samples = band.width * kChannels;
  const int span = job.width * kChannels;
  const int padded = round_up(samples, kStep) + round_up(span, kStep);
  const BorderedRows<T> entering(job.source, left, band.width + job.width, kStep, 0);
  const BorderedRows<T> leaving(job.source, left, band.width + job.width, kStep, 1);
  auto* columns = thread_scratch().reserve<uint32_t>(2 * padded + 4 * kStep);
  uint32_t* prefix = columns + padded;
  std::fill_n(columns, padded, 0);
  // Rows beyond the plane's edge repeat, so they are counted and not read again.
  for (int y = band.y - job.height / 2 - 1, end = band.y + job.height / 2; y < end;) {
    const int repeats = y < 0 ? std::min(0, end) - y : y >= job.source.height ? end - y : 1;
    const auto in = entering.row(y);
    for (int i = 0; i < padded; i += kStep) {
      const Sums row = load_widened<uint32_t>(in.at(i));
      store(load(columns + i) + (repeats == 1 ? row : row * splat<uint32_t>(repeats)), columns + i);
    }
    y += repeats;
  }

  const Sums reciprocal = splat<uint32_t>(job.reciprocal());
  const int dropped = job.dropped_bits();
  for (int y = band.y; y < band.bottom(); ++y) {
    const auto in = entering.row(y + job.height / 2);
    const auto old = leaving.row(y - job.height / 2 - 1);
    PrefixSums<kChannels> running;
    for (int i = 0; i < padded; i += kStep) {
      const Sums column =
          load(columns + i) + load_widened<uint32_t>(in.at(i)) - load_widened<uint32_t>(old.at(i));
      store(column, columns + i);
      store(running.next(sizeof(T) == 1 ? column : hn::ShiftRightSame(column, dropped)), prefix + i);
    }
    T* out = job.target.row<T>(y) + band.x * kChannels;
    const auto mean_at = [&](int i) HWY_ATTR {
      return means(load(prefix + i + span) - load(prefix + i), reciprocal);
    };
    for (int i = 0; i < samples; i += sizeof(T) == 1 ? 4 * kStep : kStep) {
      if constexpr (sizeof(T) == 1) {
        store_up_to(bytes_of(mean_at(i), mean_at(i + kStep), mean_at(i + 2 * kStep), mean_at(i + 3 * kStep)),
                    out + i, samples - i);
      } else {
        store_narrowed(mean_at(i), out + i, samples - i);
      }
    }
  }
}

}  // namespace

/// Sums along rows go into a ring, and a running sum down the columns takes the newest for the oldest. A word
/// of a load holds two samples, and the even ones' sum is what the odd ones leave of the words' sum.
void small_box(const BoxJob& job, const WordDivision& division, const Rect& band) {
  using Words = Vec<uint16_t>;
  constexpr int kBytes = kLanes<uint8_t>, kWords = kLanes<uint16_t>;
  const int step = job.source.channels, span = job.width * step, samples = band.width * step,
            length = round_up(samples, kBytes);
  const BorderedRows<uint8_t> source(job.source, band.x - job.width / 2, band.width + job.width,
                                     kBytes + span, 0);
  uint16_t* const columns = thread_scratch().reserve<uint16_t>((job.height + 1) * length);
  std::fill_n(columns, length, job.width * job.height / 2);
  std::fill_n(columns + length, job.height * length, 0);
  const Words multiplier = splat<uint16_t>(division.multiplier);
  const int shift = division.shift;
  for (int y = band.y - job.height + 1, slot = 0; y < band.bottom(); ++y, slot = (slot + 1) % job.height) {
    const auto in = source.row(y + job.height / 2);
    uint16_t* const oldest = columns + (slot + 1) * length;
    uint8_t* const out = job.target.row(std::max(y, band.y)) + band.x * step;
    const ptrdiff_t ahead = 2 * job.target.stride;
    for (int i = 0; i < samples; i += kBytes) {
      const uint8_t* const taps = in.at(i);
      Words both = as<uint16_t>(load(taps)), odd = hn::ShiftRight<8>(both);
      for (int at = step; at < span; at += 2 * step) {
        const Words one = in_register(as<uint16_t>(load(taps + at))),
                    other = in_register(as<uint16_t>(load(taps + at + step)));
        both += one + other;
        odd += hn::ShiftRight<8>(one) + hn::ShiftRight<8>(other);
      }
      const auto mean = [&](Words newest, int at) HWY_ATTR {
        const Words sum = load(columns + at) + newest - load(oldest + at);
        store(sum, columns + at);
        store(newest, oldest + at);
        return hn::ShiftRightSame(hn::MulHigh(sum, multiplier), shift);
      };
      __builtin_prefetch(out + i + ahead, 1);
      store_up_to(
          as<uint8_t>(hn::Or(mean(both - hn::ShiftLeft<8>(odd), i), hn::ShiftLeft<8>(mean(odd, i + kWords)))),
          out + i, samples - i);
    }
  }
}

void box(const BoxJob& job, const Rect& band) {
  with_sample_type(job.source, [&]<class T>(T) {
    constexpr void (*kByChannels[])(const BoxJob&, const Rect&) = {box_band<T, 1>, box_band<T, 2>,
                                                                   box_band<T, 3>, box_band<T, 4>};
    kByChannels[job.source.channels - 1](job, band);
  });
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
void keen::BoxKernel::simd(const Executor& executor, const BoxJob& job, DeviceArray<uint32_t>& /*scratch*/) {
  if (const std::optional<WordDivision> division = WordDivision::of(job)) {
    const auto small = KEEN_SIMD_PICK(executor.simd, small_box);
    // Whole rows stream best from memory, and their ring fits the second-level cache.
    return for_each_strip(executor, job, kMaxSide / 8, job.height,
                          [&](const Rect& area) { small(job, *division, area); });
  }
  const auto band = KEEN_SIMD_PICK(executor.simd, box);
  const int width = std::max(strip_width_for(8 * job.source.channels), 8 * job.width);
  for_each_strip(executor, job, width, 1 + job.height / 8, [&](const Rect& area) { band(job, area); });
}
#endif
