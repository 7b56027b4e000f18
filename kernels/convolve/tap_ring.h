// What the dense SIMD kernels share. A strip keeps its last rows in a ring, with each sample in a 32-bit lane
// beside those of the next pixels, so that a group of taps is a plain load at any offset and in any channel.
// A block of sums covers several target rows, which share every load.
// Compiled once for each target, so the guard toggles.
#if defined(KEEN_TAP_RING_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KEEN_TAP_RING_H
#undef KEEN_TAP_RING_H
#else
#define KEEN_TAP_RING_H
#endif

#include "kernels/convolve/simd_sums.h"
#include "kernels/support/strips.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {

constexpr int kBlockVectors = 4, kBlockSamples = kBlockVectors * kLanes<int32_t>;
/// The rows of a block that leave registers for its samples and weights. More rows matter most for AVX-512,
/// where a load that crosses a cache line takes as long as six multiplications.
constexpr int kMaxBlockRows = HWY_TARGET == HWY_AVX3 ? 6 : HWY_TARGET == HWY_NEON ? 4 : 2;

/// Samples of type `T`, `kTaps` to a lane, with the bits of `kFlipped` inverted in each lane.
template <class T, int kTaps, uint32_t kFlipped, int kRows>
class TapRing {
 public:
  HWY_INLINE TapRing(const DenseJob& job, const Rect& strip)
      : step_(job.source.channels),
        lines_(job.height + kRows - 1),
        // An odd number of vectors, so that rows do not share cache sets.
        length_(round_up(round_up(strip.width * step_, kBlockSamples) + (job.width - 1) * step_,
                         kLanes<int32_t>) |
                kLanes<int32_t>),
        next_y_(strip.y - job.height / 2),
        source_(job.source, strip.x - job.width / 2, strip.width + job.width, kLanes<T>, 0) {
    int32_t* memory = thread_scratch().reserve<int32_t>(lines_ * length_);
    for (int i = 0; i < 2 * lines_; ++i) rows_[i] = memory + i % lines_ * length_;
    // Each 128-bit block first gets the 16 bytes from its own first sample on, and then picks from those.
    for (int i = 0; i < kLanes<int32_t>; ++i) windows_[i] = i / 4 * static_cast<int>(sizeof(T)) + i % 4;
    constexpr int kTapBytes = 4 / kTaps, kSampleBytes = sizeof(T);
    for (int i = 0; i < 16; ++i) {
      const int byte = i % kTapBytes;
      picks_[i] = byte < kSampleBytes ? (i / 4 + i % 4 / kTapBytes * step_) * kSampleBytes + byte : 0x80;
    }
    fetch(job.height - 1);
  }

  /// Brings in the rows for the next block.
  HWY_INLINE void advance() { fetch(kRows); }
  /// From 0 for the highest row that the block's windows reach.
  HWY_INLINE const int32_t* line(int index) const { return rows_[oldest_ + index]; }

 private:
  HWY_INLINE void fetch(int count) {
    const auto windows = hn::SetTableIndices(Tag<int32_t>(), windows_);
    const auto picks = hn::LoadDup128(Tag<uint8_t>(), picks_);
    for (; count > 0; --count, oldest_ = oldest_ + 1 == lines_ ? 0 : oldest_ + 1) {
      int32_t* out = rows_[oldest_];
      source_.row(next_y_++).template for_each_step<kLanes<int32_t>>(
          length_, [=](ptrdiff_t i, const T* in) HWY_ATTR {
            Sums samples;
            if constexpr (kLanes<T> == 64) {
              const hn::Half<Tag<T>> half;  // all that is needed, and less often across a cache line
              samples = as<int32_t>(hn::ZeroExtendVector(Tag<T>(), hn::LoadU(half, in)));
            } else {
              samples = as<int32_t>(load(in));
            }
            if constexpr (kLanes < int32_t >> 4) samples = hn::TableLookupLanes(samples, windows);
            samples = as<int32_t>(hn::TableLookupBytesOr0(as<uint8_t>(samples), picks));
            store(kFlipped != 0 ? hn::Xor(samples, splat<int32_t>(kFlipped)) : samples, out + i);
          });
    }
  }

  int step_, lines_, length_, next_y_, oldest_ = 0;
  BorderedRows<T> source_;
  int32_t*
      rows_[2 * (kMaxKernelSide + kRows)];  ///< listed twice, so that the lines in turn are a plain slice
  int32_t windows_[kLanes<int32_t>];
  alignas(16) uint8_t picks_[16];
};

/// Calls `body<first, last>(line)` for each line of a block, with the target rows that it bears on.
/// The kernel must have at least `kRows - 1` rows.
template <int kRows, class Body>
HWY_INLINE void for_each_line(int height, Body body) {
  [&]<int... kLine>(std::integer_sequence<int, kLine...>) HWY_ATTR __attribute__((always_inline)) {
    (body.template operator()<0, kLine>(kLine), ...);
#pragma GCC unroll 2
    for (int line = kRows - 1; line < height; ++line) body.template operator()<0, kRows - 1>(line);
    (body.template operator()<kLine + 1, kRows - 1>(height + kLine), ...);
  }
  (std::make_integer_sequence<int, kRows - 1>());
}

/// What lies behind it is read anew. Or GCC keeps that in registers, and spills the sums.
template <class T>
HWY_INLINE const T* opaque(const T* pointer) {
  asm volatile("" : "+r"(pointer));
  return pointer;
}

/// A kernel's weights as 32-bit groups of taps.
struct TapGroups {
  const void* weights;
  ptrdiff_t row_bytes;
  int count;  ///< in a row
  int step;   ///< in the ring, from one group's samples to the next's
};

/// Adds what a line gives to target rows `kFirst` to `kLast`. `row` is the kernel's row for target row 0.
/// `kGroups` is their count, or 0 where that is known only at run time.
template <int kFirst, int kLast, int kGroups, int kRows, class Add>
HWY_INLINE void add_line(const int32_t* taps, const TapGroups& groups, int row,
                         Sums (&sums)[kRows][kBlockVectors], Add add) {
  const auto* weights =
      opaque(static_cast<const uint8_t*>(groups.weights)) + (row - kLast) * groups.row_bytes;
  const int count = kGroups != 0 ? kGroups : groups.count;
  const auto add_group = [&]() HWY_ATTR {
    Sums samples[kBlockVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kBlockVectors; ++v) samples[v] = in_register(load(taps + v * kLanes<int32_t>));
#pragma GCC unroll 6
    for (int y = kFirst; y <= kLast; ++y) {
      int32_t group = 0;
      std::memcpy(&group, weights + (kLast - y) * groups.row_bytes, sizeof group);
      const Sums own = splat<int32_t>(group);
#pragma GCC unroll 4
      for (int v = 0; v < kBlockVectors; ++v) sums[y][v] = add(sums[y][v], samples[v], own);
    }
    taps += groups.step;
    weights += sizeof(int32_t);
  };
  if constexpr (kGroups != 0) {
#pragma GCC unroll 4
    for (int i = 0; i < count; ++i) add_group();
  } else {
    int left = count;
    do add_group();
    while (--left > 0);
  }
  // Or GCC keeps a second copy of each sum, in the loop, for what follows.
#pragma GCC unroll 24
  for (int i = kFirst * kBlockVectors; i < (kLast + 1) * kBlockVectors; ++i)
    sums[i / kBlockVectors][i % kBlockVectors] = in_register(sums[i / kBlockVectors][i % kBlockVectors]);
}

/// Asks for a block's part of the rows that the next blocks will read and write, so that memory works
/// meanwhile.
template <class T, int kRows>
class RowsAhead {
 public:
  HWY_INLINE RowsAhead(const DenseJob& job, const Rect& strip, int top)
      : source_(job.source.row(top + kRows + job.height / 2) + strip.x * job.source.pixel_bytes()),
        target_(job.target.row(top + kRows) + strip.x * job.source.pixel_bytes()),
        source_stride_(job.source.stride),
        target_stride_(job.target.stride) {}

  /// A row or two with each of `for_each_line`'s first and last lines, since a burst would fill the queue of
  /// misses. They go no nearer than the second-level cache, which leaves the first to the ring.
  /// Blocks narrower than a cache line go slowly enough to need none.
  template <int kFirst, int kLast>
  HWY_INLINE void prefetch(ptrdiff_t at) const {
    constexpr int kSecondLevel = 2;
#pragma GCC unroll 2
    for (size_t i = 0; i + 64 <= kBlockSamples * sizeof(T); i += 64) {
      if (kLast < kRows - 1 || kFirst == kRows - 1)
        __builtin_prefetch(source_ + kLast * source_stride_ + at * sizeof(T) + i, 0, kSecondLevel);
      if (kFirst > 0 || kLast == 0)
        __builtin_prefetch(target_ + kFirst * target_stride_ + at * sizeof(T) + i, 1, kSecondLevel);
    }
  }

 private:
  const uint8_t *source_, *target_;
  ptrdiff_t source_stride_, target_stride_;
};

/// Calls `body(y, v)` for each of a block's vectors.
template <int kRows, class Body>
HWY_INLINE void for_each_sum(Body body) {
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kBlockVectors; ++i) body(i / kBlockVectors, i % kBlockVectors);
}

/// Makes a strip block by block. `add(ahead, at, sums)` adds the taps to sums that start at `centring`.
template <class T, int kRows, class Ring, class Add>
HWY_INLINE void for_each_block(const DenseJob& job, const Rect& strip, Ring& ring, uint32_t centring,
                               Add add) {
  const int step = job.source.channels, samples = strip.width * step;
  const uint32_t start = centring + (job.finish.absolute ? 0 : job.finish.bias);
  const Finisher<T> finisher(job.finish, job.target.max_value(), job.division);
  for (int top = strip.y; top < strip.bottom(); top += kRows) {
    ring.advance();
    T* outs[kRows];
    for (int y = 0; y < kRows; ++y)
      outs[y] = job.target.row<T>(std::min(top + y, strip.bottom() - 1)) + strip.x * step;
    const RowsAhead<T, kRows> ahead(job, strip, top);
    for (int at = 0; at < samples; at += kBlockSamples) {
      Sums sums[kRows][kBlockVectors];
      for_each_sum<kRows>([&](int y, int v) HWY_ATTR { sums[y][v] = splat<int32_t>(start); });
      add(ahead, at, sums);
      const Finisher<T> own = *opaque(&finisher);
      // Upwards, because rows past the strip's end are its last row too.
#pragma GCC unroll 6
      for (int y = kRows - 1; y >= 0; --y) own.store(sums[y], outs[y] + at, samples - at);
    }
  }
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
#endif
