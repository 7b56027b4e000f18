// Dense convolution in byte weights, four taps to a lane: one instruction for those with dot products, and
// two without. The few samples that this leaves in doubt are then worked out in the defining weights.
#include "kernels/support/simd_dispatch.h"

#include "kernels/convolve/whole.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/convolve/whole_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/convolve/tap_ring.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {
namespace {

/// Single samples, by the definition.
class ExactSamples {
 public:
  HWY_INLINE explicit ExactSamples(const DenseJob& job)
      : job_(job),
        reach_(job.width / 2 * job.source.channels),
        length_(round_up(2 * reach_ + 1, kStep)),
        weights_(static_cast<size_t>(length_) * job.height) {
    // Spread out to meet their channel in a plain load.
    for (int y = 0; y < job.height; ++y) {
      for (int x = 0; x < job.width; ++x) weights_[y * length_ + x * job.source.channels] = job.row(y)[x];
    }
  }

  /// `index` counts samples along the row.
  HWY_INLINE uint8_t at(int index, int y) const {
    const Plane& source = job_.source;
    const int first = index - reach_, top = y - job_.height / 2, height = job_.height;
    const int last = first + length_;
    // A load may run on into the next row, but not past the last.
    if (first < 0 || index + reach_ >= source.row_samples() || top < 0 ||
        top + height + (last > source.row_samples()) > source.height || last > 2 * source.row_samples() ||
        source.stride < 0) {
      return at_border(index, y);
    }
    Sums sums = splat<int32_t>(0);
    for (int i = 0; i < length_; i += kStep) {
      const uint8_t* in = source.row(top) + first + i;
      const int16_t* weights = weights_.data() + i;
      for (int row = 0; row < height; ++row, in += source.stride, weights += length_)
        sums += multiply_pairs(signed_samples(in), load(weights));
    }
    return static_cast<uint8_t>(job_.finish(sum_of_lanes(sums), UINT8_MAX));
  }

 private:
  HWY_NOINLINE uint8_t at_border(int index, int y) const {
    const Plane& source = job_.source;
    const int left = index / source.channels - job_.width / 2, channel = index % source.channels;
    int offsets[kMaxKernelSide];
    for (int i = 0; i < job_.width; ++i)
      offsets[i] = replicate(left + i, source.width) * source.channels + channel;
    int sum = 0;
    for (int row = 0; row < job_.height; ++row) {
      const uint8_t* in = source.row(replicate(y + row - job_.height / 2, source.height));
      const int16_t* weights = job_.row(row);
      for (int i = 0; i < job_.width; ++i) sum += weights[i] * in[offsets[i]];
    }
    return static_cast<uint8_t>(job_.finish(sum, UINT8_MAX));
  }

  const DenseJob& job_;
  int reach_, length_;
  std::vector<int16_t> weights_;
};

/// The samples in doubt among one block's row, as bits in the order that packing leaves them.
struct Doubts {
  uint64_t bits;
  int at, y;

  static HWY_INLINE int sample_of(int bit) { return bit / 4 % 4 * kLanes<int32_t> + bit / 16 * 4 + bit % 4; }
};

class WholeFinisher {
 public:
  HWY_INLINE explicit WholeFinisher(const DenseJob& job)
      : scale_(job.whole->scale),
        bias_(job.whole->bias),
        doubt_(job.whole->doubt),
        absolute_(job.finish.absolute) {}

  /// Returns the bits of `Doubts`.
  HWY_INLINE uint64_t store(const Sums (&sums)[kBlockVectors], uint8_t* out, int count) const {
    Sums levels[kBlockVectors], spare[kBlockVectors];
    for_each_sum<1>([&](int, int v) HWY_ATTR { levels[v] = sums[v]; });
    if (absolute_) for_each_sum<1>([&](int, int v) HWY_ATTR { levels[v] = hn::Abs(levels[v]); });
    for_each_sum<1>([&](int, int v) HWY_ATTR {
      const Sums fixed = truncated(
          hn::MulAdd(hn::ConvertTo(Tag<float>(), levels[v]), splat<float>(scale_), splat<float>(bias_)));
      levels[v] = hn::ShiftRight<WholeWeights::kFractionBits>(fixed);
      // The low half of each lane is then 0 unless the sample is in doubt, and the high half is 0.
      spare[v] = as<int32_t>(hn::SaturatedSub(as<uint16_t>(splat<int32_t>(doubt_)), as<uint16_t>(fixed)));
    });
    store_up_to(bytes_of(levels[0], levels[1], levels[2], levels[3]), out, count);
    return bits_of<uint8_t>(pack(pack_signed(spare[0], spare[1]), pack_signed(spare[2], spare[3])) !=
                            splat<uint8_t>(0));
  }

 private:
  float scale_, bias_;
  int doubt_;
  bool absolute_;
};

template <bool kDot, int kRows, class Ring>
HWY_INLINE void sum_block(const Ring& ring, int at, int height, const TapGroups& groups, int rows_in_words,
                          Sums (&sums)[kRows][kBlockVectors]) {
  if constexpr (kDot) {
    for_each_line<kRows>(height, [&]<int kFirst, int kLast>(int line) HWY_ATTR {
      add_line<kFirst, kLast>(ring.line(line) + at, groups, line, sums,
                              [](Sums sum, Sums taps, Sums weights)
                                  HWY_ATTR { return add_quads(sum, taps, weights); });
    });
  } else {
    Sums words[kRows][kBlockVectors];
    for_each_sum<kRows>([&](int y, int v) HWY_ATTR { words[y][v] = splat<int32_t>(0); });
    int room = rows_in_words;
    for_each_line<kRows>(height, [&]<int kFirst, int kLast>(int line) HWY_ATTR {
      add_line<kFirst, kLast>(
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

template <bool kDot>
__attribute__((flatten)) int whole_strip(const DenseJob& job, const Rect& strip) {
  constexpr int kRows = kMostBlockRows, kCentre = kDot ? kQuadCentre : 0;
  const WholeWeights& whole = *job.whole;
  const int height = job.height, step = job.source.channels, samples = strip.width * step;
  const TapGroups groups{whole.rows.data(), whole.row_length, whole.row_length / 4, 4 * step};
  const int start = kCentre * whole.total, rows_in_words = whole.rows_in_words;
  TapRing<uint8_t, 4, kCentre * 0x01010101U, kRows> ring(job, strip);
  const WholeFinisher finisher(job);
  const ExactSamples exact(job);
  std::vector<Doubts> doubts(kRows * ceil_div(samples, kBlockSamples));
  // The picture may be twice as doubtful as the worst kernel, and a few rows of it worse still.
  const int allowed_each_block = 1 + static_cast<int>(2 * kMostDoubts * kRows * samples);
  const int most_allowed = 8 * allowed_each_block;
  int allowed = most_allowed;

  for (int top = strip.y; top < strip.bottom(); top += kRows) {
    ring.advance();
    uint8_t* const out = job.target.row(top) + strip.x * step;
    const ptrdiff_t stride = job.target.stride;
    const int rows = std::min(kRows, strip.bottom() - top);
    Doubts* next = doubts.data();
    for (int at = 0; at < samples; at += kBlockSamples) {
      Sums sums[kRows][kBlockVectors];
      for_each_sum<kRows>([&](int y, int v) HWY_ATTR { sums[y][v] = splat<int32_t>(start); });
      sum_block<kDot>(ring, at, height, groups, rows_in_words, sums);
#pragma GCC unroll 4
      for (int y = 0; y < kRows; ++y) {
        if (y == rows) break;
        const uint64_t bits = finisher.store(sums[y], out + y * stride + at, samples - at);
        __builtin_prefetch(out + (y + kRows) * stride + at, 1);
        *next = {bits, at, y};  // listed with no branch, which could not be predicted
        next += bits != 0;
      }
    }
    allowed = std::min(most_allowed, allowed + allowed_each_block);
    // Each pass takes one bit from every entry, and keeps those that have more.
    for (Doubts* end = next; end != doubts.data(); end = next) {
      allowed -= static_cast<int>(end - doubts.data());
      if (allowed < 0) return top - strip.y;
      next = doubts.data();
      for (const Doubts* entry = next; entry != end; ++entry) {
        const auto [bits, at, y] = *entry;
        const int index = at + Doubts::sample_of(std::countr_zero(bits));
        if (index < samples) out[y * stride + index] = exact.at(strip.x * step + index, top + y);
        *next = {bits & (bits - 1), at, y};
        next += next->bits != 0;
      }
    }
  }
  return strip.height;
}

}  // namespace

int whole_rows(const DenseJob& job, bool dot, const Rect& strip) {
  if (job.height < kMostBlockRows - 1) return 0;
  if (dot) return whole_strip<kMayDotQuads>(job, strip);
  return job.whole->rows_in_words > 0 ? whole_strip<false>(job, strip) : 0;
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
int keen::convolve_whole(SimdLevel level, const DenseJob& job, const Rect& strip) {
  return KEEN_SIMD_PICK(level, whole_rows)(job, has_dot_products(level), strip);
}
#endif
