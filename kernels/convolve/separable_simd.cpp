// A strip keeps a ring of rows that have had the pass across, and makes each target row from those.
#include "kernels/support/simd_dispatch.h"

#include "kernels/convolve/tiny.h"
#include "kernels/support/strips.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/convolve/separable_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/convolve/simd_sums.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {
namespace {

/// One pass of a separable kernel. Symmetric taps are added before they are multiplied, where they cannot
/// overflow. `kCount` is the number of taps, or 0 where that is known only at run time.
template <bool kFolded, int kCount>
class Pass {
 public:
  /// The weights and the start are shifted right first.
  HWY_INLINE Pass(const Taps1D& taps, int32_t start, int shift) : count_(taps.count), start_(start >> shift) {
    const auto weight = [&](int i) -> uint32_t {
      return i < terms() ? static_cast<uint16_t>(taps.weights[i] >> shift) : 0;
    };
    for (int i = 0; i < terms(); i += 2) pairs_[i / 2] = weight(i) | weight(i + 1) << 16;
  }

  template <class Tap>
  HWY_INLINE Words narrow_sum(Tap tap) const {
    Words sum = splat<int16_t>(start_);
    const int end = terms();
#pragma GCC unroll 4
    for (int i = 0; i < end; ++i) {
      sum += (kFolded && i + 1 < terms() ? tap(i) + tap(count() - 1 - i) : tap(i)) *
             splat<int16_t>(pairs_[i / 2] >> (i % 2 * 16));
    }
    return sum;
  }

  /// `tap(i)` gives the samples under weight i.
  template <class Tap>
  HWY_INLINE ZippedSums sum(Tap tap) const {
    const int last = terms() - 1;
    const auto term = [&](int i) HWY_ATTR { return kFolded ? tap(i) + tap(count() - 1 - i) : tap(i); };
    ZippedSums sums{splat<int32_t>(start_), splat<int32_t>(start_)};
    int i = 0;
    const auto pair = [&](int first) HWY_ATTR { return as<int16_t>(splat<uint32_t>(pairs_[first / 2])); };
#pragma GCC unroll 8
    for (; i + 1 < last; i += 2) sums.add(term(i), term(i + 1), pair(i));
    // The last term is never folded: it is the centre.
    sums.add(i < last ? term(i) : tap(last), tap(last), pair(i));
    return sums;
  }

 private:
  HWY_INLINE int count() const { return kCount != 0 ? kCount : count_; }
  HWY_INLINE int terms() const { return kFolded ? count() / 2 + 1 : count(); }
  int count_;
  int32_t start_;
  uint32_t pairs_[(kCount != 0 ? kCount : kMaxSeparableTaps) / 2 + 1];
};

/// `kNarrow` says that the pass along rows is exact in 16 bits, as it is for small integer weights.
template <class T, bool kFolded, int kCount, bool kNarrow = false>
void separable_strip(const SeparableJob& job, const Rect& strip) {
  const int step = job.source.channels;
  const int samples = strip.width * step;
  const int padded = round_up(samples, kStep);
  const int height = job.down.count;
  const int wide_samples = round_up(padded + (job.across.count - 1) * step, kStep);
  const BorderedRows<T> rows(job.source, strip.x - job.across.count / 2, strip.width + job.across.count - 1,
                             kStep, 0);
  const int ring_stride = padded | kStep;  // an odd number of vectors, so that rows do not share cache sets
  auto* wide = thread_scratch().reserve<int16_t>(2 * wide_samples + height * ring_stride);
  int16_t* next_wide = wide + wide_samples;
  // The ring is listed twice, so that any `height` rows in turn are a plain slice of it.
  int16_t* ring[2 * (kCount != 0 ? kCount : kMaxSeparableTaps)];
  for (int i = 0; i < 2 * height; ++i) ring[i] = wide + 2 * wide_samples + i % height * ring_stride;

  const uint32_t across_start =
      job.across.start + static_cast<uint32_t>(centring_of<T>(job.across.weights, job.across.count));
  const Pass<kFolded, kCount> across(job.across, static_cast<int32_t>(across_start),
                                     kNarrow ? job.middle_shift : 0);
  const Pass<kFolded, kCount> down(job.down, job.down.start, 0);
  const Finisher<T> finisher(job.finish, job.target.max_value());
  const int middle_shift = job.middle_shift;
  // A row ahead of its use: unaligned loads of what was just stored would stall.
  const auto widen = [&](int y) HWY_ATTR {
    const auto in = rows.row(y + height / 2);
    int16_t* const out = next_wide;
    for (int i = 0; i < wide_samples; i += kStep) store(signed_samples(in.at(i)), out + i);
    std::swap(wide, next_wide);
  };
  widen(strip.y - height + 1);
  for (int y = strip.y - height + 1, newest = 0; y < strip.bottom();
       ++y, newest = newest + 1 == height ? 0 : newest + 1) {
    const int16_t* current = wide;
    widen(y + 1);
    int16_t* middle = ring[newest];
    for (int i = 0; i < padded; i += kStep) {
      const auto tap = [&](int index) HWY_ATTR { return load(current + i + index * step); };
      if constexpr (kNarrow) {
        store(across.narrow_sum(tap), middle + i);
      } else {
        const ZippedSums sums = across.sum(tap);
        store(pack_signed(shift_right(sums.low, middle_shift), shift_right(sums.high, middle_shift)),
              middle + i);
      }
    }
    if (y < strip.y) continue;
    T* out = job.target.row<T>(y) + strip.x * step;
    const T* next_out = out + job.target.stride / static_cast<int>(sizeof(T));
    const int16_t* own_copy[kCount + 1];  // a copy, which stores cannot alias
    std::copy_n(ring + newest + 1, kCount, own_copy);
    const int16_t* const* window = kCount != 0 ? own_copy : ring + newest + 1;
    for (int i = 0; i < padded; i += kStep) {
      finisher.store(down.sum([&](int tap) HWY_ATTR { return load(window[tap] + i); }), out + i, samples - i);
      __builtin_prefetch(next_out + i, 1);
    }
  }
}

}  // namespace

void separable(const SeparableJob& job, const Rect& strip) {
  const int count = job.across.count == job.down.count ? job.across.count : 0;
  if (job.source.bits > 8 && count == 3) return separable_strip<uint16_t, false, 3>(job, strip);
  if (job.source.bits > 8) return separable_strip<uint16_t, false, 0>(job, strip);
  if (!job.across.symmetric() || !job.down.symmetric()) {
    return (count == 3 ? separable_strip<uint8_t, false, 3> : separable_strip<uint8_t, false, 0>)(job, strip);
  }
  const int16_t* weights = job.across.weights;
  const bool narrow = std::all_of(weights, weights + count,
                                  [&](int weight) { return weight % (1 << job.middle_shift) == 0; });
  switch (count) {
    case 3:
      return (narrow ? separable_strip<uint8_t, true, 3, true> : separable_strip<uint8_t, true, 3>)(job,
                                                                                                    strip);
    case 5:
      return (narrow ? separable_strip<uint8_t, true, 5, true> : separable_strip<uint8_t, true, 5>)(job,
                                                                                                    strip);
    case 7:
      return (narrow ? separable_strip<uint8_t, true, 7, true> : separable_strip<uint8_t, true, 7>)(job,
                                                                                                    strip);
    case 9:
      return separable_strip<uint8_t, true, 9>(job, strip);
    case 11:
      return separable_strip<uint8_t, true, 11>(job, strip);
    case 13:
      return separable_strip<uint8_t, true, 13>(job, strip);
    case 15:
      return separable_strip<uint8_t, true, 15>(job, strip);
    case 31:
      return separable_strip<uint8_t, true, 31>(job, strip);
    default:
      return separable_strip<uint8_t, true, 0>(job, strip);
  }
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
void keen::SeparableKernel::simd(const Executor& executor, const SeparableJob& job,
                                 DeviceArray<>& /*scratch*/) {
  // With narrower vectors and no dot products, its extra multiplications cost more than the ring does.
  if (job.source.bits > 8 && job.across.count == 3 && job.down.count == 3 &&
      executor.simd >= SimdLevel::avx2_vnni)
    return run_wide_tiny(executor, job);
  const auto strip = KEEN_SIMD_PICK(executor.simd, separable);
  const int width = strip_width_for((job.down.count + 2) * 2 * job.source.channels);
  for_each_strip(executor, job, width, job.down.count, [&](const Rect& area) { strip(job, area); });
}
#endif
