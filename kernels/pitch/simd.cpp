// A row has at most three spans, in each of which the neighbours lie at fixed offsets: the borders differ
// from the interior only in those offsets, so one loop serves all. Channels just scale the offsets.
#include "kernels/support/simd_dispatch.h"

#include <array>
#include <cstring>

#include "kernels/pitch/pitch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/pitch/simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/support/simd_ops.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {
namespace {

/// The hardware fetches no further than the end of a page, and a row alone is one stream.
constexpr size_t kPrefetchBytes = 2048;

/// The four pixels that one axis compares with, as distances in samples.
struct Neighbours {
  ptrdiff_t near[2], far[2];
  PitchAxis axis;
};

/// The two pixels swap roles if need be, so that the fraction is at most a half and its double fits 16 bits.
Neighbours neighbours(PitchAxis axis, PitchAxis::Sides sides, ptrdiff_t step) {
  ptrdiff_t near = step * axis.whole;
  ptrdiff_t far = step * axis.radius();
  if (axis.fraction > PitchAxis::kOne / 2) {
    std::swap(near, far);
    axis.fraction = PitchAxis::kOne - axis.fraction;
  }
  return {{near * sides.first, near * sides.second}, {far * sides.first, far * sides.second}, axis};
}

/// PitchAxis::expected as (near + floor((far - near) * fraction) + 1) / 2, which stays within 16 bits.
HWY_INLINE Vec<uint8_t> expected(Vec<uint8_t> near0, Vec<uint8_t> near1, Vec<uint8_t> far0, Vec<uint8_t> far1,
                                 int fraction) {
  const auto half = [&](Vec<uint8_t> near_pairs, Vec<uint8_t> far_pairs) HWY_ATTR {
    const auto near = multiply_pairs(near_pairs, splat<int8_t>(1));
    const auto fall = near - multiply_pairs(far_pairs, splat<int8_t>(1));
    const auto sum = near + hn::MulHigh(fall, splat<int16_t>(-2 * fraction));
    return as<int16_t>(hn::AverageRound(as<uint16_t>(sum), splat<uint16_t>(0)));
  };
  return pack(half(zip_low(near0, near1), zip_low(far0, far1)),
              half(zip_high(near0, near1), zip_high(far0, far1)));
}

/// Samples are moved into the signed range for the multiply; the sum is right modulo 2^32.
HWY_INLINE Vec<uint16_t> expected(Vec<uint16_t> near0, Vec<uint16_t> near1, Vec<uint16_t> far0,
                                  Vec<uint16_t> far1, int fraction) {
  const auto centred = [](Vec<uint16_t> v)
                           HWY_ATTR { return as<int16_t>(hn::Xor(v, splat<uint16_t>(0x8000))); };
  // Negated, because a weight of one is only representable as -1.
  const auto weights = zip_low(splat<int16_t>(fraction - PitchAxis::kOne), splat<int16_t>(-fraction));
  const auto half = [&](Vec<uint16_t> first, Vec<uint16_t> second) HWY_ATTR {
    const auto negated = multiply_pairs(centred(first), weights) + multiply_pairs(centred(second), weights);
    return as<int32_t>(hn::ShiftRight<16>(splat<uint32_t>(0x80008000U) - as<uint32_t>(negated)));
  };
  return pack(half(zip_low(near0, far0), zip_low(near1, far1)),
              half(zip_high(near0, far0), zip_high(near1, far1)));
}

template <class T>
HWY_INLINE Vec<T> difference(const T* at, const Neighbours& n) {
  return unsigned_distance(load(at), expected(load(at + n.near[0]), load(at + n.near[1]), load(at + n.far[0]),
                                              load(at + n.far[1]), n.axis.fraction));
}

template <class T>
HWY_INLINE T one_difference(const T* at, const Neighbours& n) {
  return magnitude(*at - n.axis.expected(at[n.near[0]] + at[n.near[1]], at[n.far[0]] + at[n.far[1]]));
}

/// Takes its neighbours by value, so that stores cannot alias them.
template <class T, class... Others>
void span(const T* in, T* out, int begin, int end, const Neighbours first, const Others... others) {
  if (end - begin < kLanes<T>) {
    for (int i = begin; i < end; ++i)
      out[i] = std::min({one_difference(in + i, first), one_difference(in + i, others)...});
    return;
  }
  const auto body = [&](int i) HWY_ATTR {
    __builtin_prefetch(in + i + kPrefetchBytes / sizeof(T));
    auto smallest = difference(in + i, first);
    ((smallest = hn::Min(smallest, difference(in + i, others))), ...);
    store(smallest, out + i);
  };
  for_each_vector<kLanes<T>>(begin, end, body);
}

template <class T>
void region_row(const PitchJob& job, int y) {
  const Rect& region = job.region;
  const int channels = job.source.channels;
  const T* in = job.source.row<T>(y) + region.x * channels;
  T* out = job.target.row<T>(y) + region.x * channels;
  const auto sides_y = job.y.sides(y - region.y, region.height);
  const Neighbours vertical = neighbours(job.y, sides_y, job.source.stride / static_cast<int>(sizeof(T)));

  const int radius = std::min(job.x.radius(), region.width);
  const int inner = std::min(radius, region.width - radius);
  const std::array edges{0, inner, region.width - inner, region.width};
  // A short border span runs on for a whole vector where it can; the interior, done last, overwrites that.
  const bool roomy = (region.width - 2 * radius) * channels >= kLanes<T>;
  for (const int part : {0, 2, 1}) {
    int begin = edges[part] * channels;
    int end = edges[part + 1] * channels;
    if (begin == end) continue;
    if (roomy && part == 0) end = std::max(end, kLanes<T>);
    if (roomy && part == 2) begin = std::min(begin, end - kLanes<T>);
    const auto sides_x = job.x.sides(edges[part], region.width);
    const Neighbours horizontal = neighbours(job.x, sides_x, channels);
    if (sides_x.first != 0 && sides_y.first != 0) {
      span(in, out, begin, end, horizontal, vertical);
    } else if (sides_x.first != 0 || sides_y.first != 0) {
      span(in, out, begin, end, sides_x.first != 0 ? horizontal : vertical);
    } else {
      std::fill(out + begin, out + end, 0);
    }
  }
}

}  // namespace

void pitch_rows(const PitchJob& job, int begin, int end) {
  const int left = job.region.x * job.target.pixel_bytes();
  const int right = job.region.right() * job.target.pixel_bytes();
  for (int y = begin; y < end; ++y) {
    uint8_t* row = job.target.row(y);
    if (!job.region.contains(job.region.x, y)) {
      std::memset(row, 0, job.target.row_bytes());
      continue;
    }
    std::fill(row, row + left, 0);
    std::fill(row + right, row + job.target.row_bytes(), 0);
    job.source.bits > 8 ? region_row<uint16_t>(job, y) : region_row<uint8_t>(job, y);
  }
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
void keen::PitchKernel::simd(const Executor& executor, const PitchJob& job) {
  const auto rows = KEEN_SIMD_PICK(executor.simd, pitch_rows);
  executor.workers->split(job.target.height, rows_worth_a_thread(job.target.row_bytes()),
                          [&](int begin, int end) { rows(job, begin, end); });
}
#endif
