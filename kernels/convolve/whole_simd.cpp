// Dense convolution in byte weights, four taps to a lane: one instruction for those with dot products, and
// two without. The few samples that this leaves in doubt are then worked out in the defining weights.
#include "kernels/support/simd_dispatch.h"

#include <span>

#include "kernels/convolve/whole.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/convolve/whole_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/convolve/tap_ring.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {
namespace {

struct Place {
  int index, y;  ///< the index counts samples along the row
};

/// Single samples, by the definition.
template <bool kDot>
class ExactSamples {
 public:
  HWY_INLINE explicit ExactSamples(const DenseJob& job)
      : job_(job),
        radius_(job.width / 2 * job.source.channels),
        length_(round_up(2 * radius_ + 1, kStep)),
        weights_(static_cast<size_t>(length_) * job.height) {
    // Spread out to meet their channel in a plain load, and stored a column of vectors at a time.
    for (int y = 0; y < job.height; ++y) {
      for (int x = 0, at = 0; x < job.width; ++x, at += job.source.channels)
        weights_[(at / kStep * job.height + y) * kStep + at % kStep] = job.row(y)[x];
    }
  }

  /// Those at `end` or past it are left out. `places` is used up.
  HWY_NOINLINE void work_out(Place* places, int count, int end) const {
    const Plane source = job_.source, target = job_.target;
    const Finish finish = job_.finish;
    const int radius = radius_, length = length_, height = job_.height, above = height / 2;
    // A load may run on into the next row, but not past the last.
    const int end_x = length <= source.stride ? std::min(end, source.row_samples() - radius) : 0,
              end_y = source.height - above - 1;
    int inner = 0;
    for (const Place place : std::span(places, count)) {
      if (HWY_LIKELY(place.index >= radius && place.index < end_x && place.y >= above && place.y < end_y)) {
        places[inner++] = place;
      } else if (place.index < end) {
        target.row(place.y)[place.index] = at_border(place.index, place.y);
      }
    }
    // Four at a time, which share the weights and the adding up of lanes.
    for (int first = 0; first < inner; first += 4) {
      const uint8_t* in[4];
      uint8_t* out[4];
      Sums sums[4];
      for_each_sum<1>([&](int, int i) HWY_ATTR {
        const Place place = places[std::min(first + i, inner - 1)];
        in[i] = source.row(place.y - above) + place.index - radius;
        out[i] = target.row(place.y) + place.index;
        sums[i] = splat<int32_t>(0);
      });
      const int16_t* weights = weights_.data();
      for (ptrdiff_t start = 0; start < length; start += kStep) {
        for (ptrdiff_t row = 0, at = start; row < height; ++row, at += source.stride, weights += kStep) {
          const Words own = load(weights);
          for_each_sum<1>([&](int, int i) HWY_ATTR {
            sums[i] = add_pairs<kDot>(sums[i], signed_samples(in[i] + at), own);
          });
        }
      }
      const auto totals = totals_of(sums[0], sums[1], sums[2], sums[3]);
      for_each_sum<1>([&](int, int i)
                          HWY_ATTR { *out[i] = static_cast<uint8_t>(finish(totals[i], UINT8_MAX)); });
    }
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
  int radius_, length_;
  std::vector<int16_t> weights_;
};

/// Which of a block's samples a bit of its doubts stands for. Bits are in the order that packing leaves.
constexpr auto kSampleOfBit = [] {
  std::array<uint8_t, 65> samples{};
  for (int bit = 0; bit < kBlockSamples; ++bit)
    samples[bit] = bit / 4 % 4 * kLanes<int32_t> + bit / 16 * 4 + bit % 4;
  return samples;
}();

/// Lists the doubts of one row's blocks. Most have none, one or two, and a branch on which could not be
/// predicted.
HWY_INLINE Place* list_doubts(const uint64_t* doubts, ptrdiff_t step, Place first, int end, Place* list) {
  for (Place block = first; block.index < end; block.index += kBlockSamples, doubts += step) {
    uint64_t bits = *doubts;
    Place* const next = list + std::popcount(bits);
    do {
      for (int i = 0; i < 2; ++i, bits &= bits - 1)
        *list++ = {block.index + kSampleOfBit[std::countr_zero(bits)], block.y};
    } while (HWY_UNLIKELY(bits != 0));
    list = next;
  }
  return list;
}

/// The darkest and brightest samples under a strip's latest windows. The nearer they are, the fewer the
/// doubts.
class SampleRange {
 public:
  HWY_INLINE SampleRange(const DenseJob& job, const Rect& strip)
      : source_(job.source), job_(job), next_y_(strip.y - job.height / 2) {
    const Rect radius = intersection(strip.grown(job.width / 2), source_.bounds());
    begin_ = radius.x * source_.channels;
    end_ = radius.right() * source_.channels;
    for (int y = 0; y < job.height - 1; y += kMaxBlockRows)
      take_in(std::min(kMaxBlockRows, job.height - 1 - y));
    held_ = static_cast<int>(batches_.size()) + 1;
  }

  HWY_INLINE int margin_for_next_block() {
    take_in(kMaxBlockRows);
    if (std::ssize(batches_) > held_) batches_.erase(batches_.begin());
    Batch all;
    for (const Batch batch : batches_)
      all = {std::min(all.darkest, batch.darkest), std::max(all.brightest, batch.brightest)};
    return job_.whole->margin(all.darkest, all.brightest);
  }

 private:
  struct Batch {
    uint8_t darkest = UINT8_MAX, brightest = 0;
  };

  HWY_INLINE void take_in(int rows) {
    constexpr int kBytes = kLanes<uint8_t>;
    if (end_ - begin_ < kBytes) return batches_.push_back({0, UINT8_MAX});
    auto darkest = splat<uint8_t>(UINT8_MAX), brightest = splat<uint8_t>(0);
    for (; rows > 0; --rows) {
      const uint8_t* row = source_.row(replicate(next_y_++, source_.height));
      for_each_vector<kBytes>(begin_, end_, [&](int i) HWY_ATTR {
        darkest = hn::Min(darkest, load(row + i));
        brightest = hn::Max(brightest, load(row + i));
      });
    }
    uint8_t lanes[2][kBytes];
    store(darkest, lanes[0]);
    store(brightest, lanes[1]);
    Batch batch;
    KEEN_KEEP_LOOP
    for (int i = 0; i < kBytes; ++i) {
      batch.darkest = std::min(batch.darkest, lanes[0][i]);
      batch.brightest = std::max(batch.brightest, lanes[1][i]);
    }
    batches_.push_back(batch);
  }

  const Plane source_;
  const DenseJob& job_;
  int next_y_, begin_, end_, held_;
  std::vector<Batch> batches_;
};

class WholeFinisher {
 public:
  /// With the margin added, a level is in doubt if its fraction is under twice that.
  HWY_INLINE WholeFinisher(const DenseJob& job, int margin)
      : scale_(job.whole->scale),
        bias_(static_cast<float>(job.whole->bias + margin)),
        doubt_(2 * margin),
        absolute_(job.finish.absolute) {}

  /// Returns a bit for each sample that is in doubt.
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
__attribute__((flatten)) int whole_strip(const DenseJob& job, const Rect& strip) {
  constexpr int kGroups = (kSide + 3) / 4;
  constexpr int kRows = kMaxBlockRows, kCentre = kDot ? kQuadCentre : 0;
  const WholeWeights& whole = *job.whole;
  const int height = kSide != 0 ? kSide : job.height, step = job.source.channels,
            samples = strip.width * step;
  const TapGroups groups{whole.rows.data(), whole.row_length, whole.row_length / 4, 4 * step};
  const int start = kCentre * whole.total, rows_in_words = whole.rows_in_words;
  TapRing<uint8_t, 4, kCentre * 0x01010101U, kRows> ring(job, strip);
  SampleRange range(job, strip);
  const ExactSamples<kDot && kMayDotPairs> exact(job);
  std::vector<uint64_t> doubts(kRows * ceil_div(samples, kBlockSamples));
  // The picture may be twice as doubtful as the worst kernel, and a few rows of it worse still.
  const int allowed_each_block = 1 + static_cast<int>(2 * kMaxDoubts * kRows * samples);
  const int max_allowed = 8 * allowed_each_block;
  int allowed = max_allowed;
  thread_local AlignedBytes memory;
  Place* const places = memory.reserve<Place>(doubts.size() * kBlockSamples + 2);
  const int left = strip.x * step;

  for (int top = strip.y; top < strip.bottom(); top += kRows) {
    const WholeFinisher finisher(job, range.margin_for_next_block());
    ring.advance();
    uint8_t* const out = job.target.row(top) + left;
    const ptrdiff_t stride = job.target.stride;
    const int rows = std::min(kRows, strip.bottom() - top);
    const RowsAhead<uint8_t, kRows> ahead(job, strip, top);
    uint64_t* next = doubts.data();
    for (int at = 0; at < samples; at += kBlockSamples) {
      Sums sums[kRows][kBlockVectors];
      for_each_sum<kRows>([&](int y, int v) HWY_ATTR { sums[y][v] = splat<int32_t>(start); });
      sum_block<kDot, kGroups>(ring, ahead, at, height, groups, rows_in_words, sums);
#pragma GCC unroll 6
      for (int y = 0; y < kRows; ++y) {
        if (y == rows) break;
        next[y] = finisher.store(sums[y], out + y * stride + at, samples - at);
      }
      next += kRows;
    }
    Place* end = places;
    for (int y = 0; y < rows; ++y) end = list_doubts(&doubts[y], kRows, {left, top + y}, left + samples, end);
    allowed = std::min(max_allowed, allowed + allowed_each_block) - static_cast<int>(end - places);
    if (allowed < 0) return top - strip.y;
    exact.work_out(places, static_cast<int>(end - places), left + samples);
  }
  return strip.height;
}

}  // namespace

int whole_rows(const DenseJob& job, bool dot, const Rect& strip) {
  if (job.height < kMaxBlockRows - 1) return 0;
  // Without dot products, a smaller kernel saves less than its doubts cost.
  constexpr int kMinTaps = 49;
  if (!dot && (job.whole->rows_in_words == 0 || job.width * job.height < kMinTaps)) return 0;
  if (!dot) return whole_strip<false, 0>(job, strip);
  // Small kernels would spend much of their time in starting loops.
  const int side = job.width == job.height ? job.width : 0;
  return (side == 5   ? whole_strip<kMayDotQuads, 5>
          : side == 7 ? whole_strip<kMayDotQuads, 7>
                      : whole_strip<kMayDotQuads, 0>)(job, strip);
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
int keen::convolve_whole(SimdLevel level, const DenseJob& job, const Rect& strip) {
  return KEEN_SIMD_PICK(level, whole_rows)(job, has_dot_products(level), strip);
}
#endif
