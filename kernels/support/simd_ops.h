// Vector helpers that the kernels share, and the instructions that Highway 1.0.3 lacks.
// Compiled once for each target, so the guard toggles.
#if defined(KEEN_SIMD_OPS_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KEEN_SIMD_OPS_H
#undef KEEN_SIMD_OPS_H
#else
#define KEEN_SIMD_OPS_H
#endif

#include <hwy/highway.h>

#include <array>
#include <bit>
#include <cstring>

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
using Vec = hn::Vec<Tag<T>>;
template <class T>
constexpr int kLanes = HWY_LANES(T);

template <class T>
HWY_INLINE Vec<T> load(const T* from) {
  return hn::LoadU(Tag<T>(), from);
}
template <class T>
HWY_INLINE void store(Vec<T> value, T* to) {
  hn::StoreU(value, Tag<T>(), to);
}
template <class T, class Value>
HWY_INLINE Vec<T> splat(Value value) {
  return hn::Set(Tag<T>(), static_cast<T>(value));
}
template <class T, class V>
HWY_INLINE Vec<T> as(V value) {
  return hn::BitCast(Tag<T>(), value);
}

/// Loads as many narrow samples as a vector has lanes of `Wide`.
template <class Wide, class T>
HWY_INLINE Vec<Wide> load_widened(const T* from) {
  return hn::PromoteTo(Tag<Wide>(), hn::LoadU(hn::Rebind<T, Tag<Wide>>(), from));
}

template <class V>
HWY_INLINE V unsigned_distance(V a, V b) {
  return hn::Or(hn::SaturatedSub(a, b), hn::SaturatedSub(b, a));
}

/// Calls `body(i)` for whole vectors that cover [begin, end), which must be a vector long or more.
/// The first and last overlap their neighbours, so that the others are aligned and no lane is out of range.
template <int kStep, class Body>
HWY_INLINE void for_each_vector(int begin, int end, Body body) {
  if (begin % kStep != 0) body(begin);
  for (int i = (begin + kStep - 1) / kStep * kStep; i < end - kStep; i += kStep) body(i);
  body(end - kStep);
}

/// Stores the first `count` lanes, or all if there are fewer.
template <class V, class T>
HWY_INLINE void store_up_to(V value, T* to, int count) {
  const hn::DFromV<V> tag;
  if (HWY_LIKELY(count >= static_cast<int>(hn::Lanes(tag)))) return hn::StoreU(value, tag, to);
  T lanes[kLanes<T>];
  hn::StoreU(value, tag, lanes);
  for (int i = 0; i < count; ++i) to[i] = lanes[i];
}

#if HWY_TARGET == HWY_AVX3
#define KEEN_X86(operation) _mm512_##operation
#elif HWY_TARGET == HWY_AVX2
#define KEEN_X86(operation) _mm256_##operation
#elif HWY_TARGET == HWY_SSE4
#define KEEN_X86(operation) _mm_##operation
#endif

/// Stops GCC from loading a value twice, or from regrouping a long sum until it spills.
template <class V>
HWY_INLINE V in_register(V value) {
#ifdef KEEN_X86
  asm("" : "+v"(value.raw));
#endif
  return value;
}

/// Stops GCC from summing into another register and copying that back.
HWY_INLINE Vec<int32_t> add_in_place(Vec<int32_t> sums, Vec<int32_t> more) {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  asm("vpaddd %1, %0, %0" : "+v"(sums.raw) : "v"(more.raw));
#elif HWY_TARGET == HWY_SSE4
  asm("paddd %1, %0" : "+x"(sums.raw) : "x"(more.raw));
#else
  sums += more;
#endif
  return sums;
}

/// a[2i] * b[2i] + a[2i+1] * b[2i+1], which must fit.
HWY_INLINE Vec<int16_t> multiply_pairs(Vec<uint8_t> a, Vec<int8_t> b) {
#ifdef KEEN_X86
  return Vec<int16_t>{KEEN_X86(maddubs_epi16)(a.raw, b.raw)};
#else
  const int16x8_t low =
      vmulq_s16(vreinterpretq_s16_u16(vmovl_u8(vget_low_u8(a.raw))), vmovl_s8(vget_low_s8(b.raw)));
  const int16x8_t high = vmulq_s16(vreinterpretq_s16_u16(vmovl_high_u8(a.raw)), vmovl_high_s8(b.raw));
  return Vec<int16_t>(vpaddq_s16(low, high));
#endif
}

HWY_INLINE Vec<int32_t> multiply_pairs(Vec<int16_t> a, Vec<int16_t> b) {
#ifdef KEEN_X86
  return Vec<int32_t>{KEEN_X86(madd_epi16)(a.raw, b.raw)};
#else
  return Vec<int32_t>(
      vpaddq_s32(vmull_s16(vget_low_s16(a.raw), vget_low_s16(b.raw)), vmull_high_s16(a.raw, b.raw)));
#endif
}

// Highway has no targets for dot products. In assembly they need none, and GCC copies no registers round
// them.
#if HWY_TARGET == HWY_AVX3
#define KEEN_DOT(name) asm(name " %2, %1, %0" : "+v"(sums.raw) : "v"(a.raw), "v"(b.raw))
#elif HWY_TARGET == HWY_AVX2
#define KEEN_DOT(name) asm("%{vex%} " name " %2, %1, %0" : "+x"(sums.raw) : "x"(a.raw), "x"(b.raw))
#endif

/// Whether this target can have `add_quads`, and a fused `add_pairs`. Its level says whether it does.
#ifdef KEEN_DOT
constexpr bool kMayDotQuads = true, kMayDotPairs = true;
#else
constexpr bool kMayDotQuads = HWY_TARGET == HWY_NEON, kMayDotPairs = false;
#endif
/// What `add_quads` takes off each sample, since Arm's wants them signed. The caller flips that bit.
constexpr int kQuadCentre = HWY_TARGET == HWY_NEON ? 128 : 0;

/// Adds the products of each lane's four samples and weights.
template <class V>
HWY_INLINE V add_quads(V sums, [[maybe_unused]] V a, [[maybe_unused]] V b) {
#ifdef KEEN_DOT
  KEEN_DOT("vpdpbusd");
#elif HWY_TARGET == HWY_NEON
  asm(".arch armv8.2-a+dotprod\n sdot %0.4s, %1.16b, %2.16b" : "+w"(sums.raw) : "w"(a.raw), "w"(b.raw));
#else
  static_assert(sizeof(V) == 0, "this target has no dot products");
#endif
  return sums;
}

template <bool kDot>
HWY_INLINE Vec<int32_t> add_pairs(Vec<int32_t> sums, Vec<int16_t> a, Vec<int16_t> b) {
#ifdef KEEN_DOT
  if constexpr (kDot) {
    KEEN_DOT("vpdpwssd");
    return sums;
  }
#endif
  return add_in_place(sums, multiply_pairs(a, b));
}

#undef KEEN_DOT

/// The place of the set bit that has `rank` others below it.
HWY_INLINE int place_of_bit(uint64_t bits, int rank) {
#if HWY_TARGET == HWY_AVX3
  bits = _pdep_u64(uint64_t{1} << rank, bits);  // some processors with only AVX2 take 100 cycles over this
#else
  for (; rank > 0; --rank) bits &= bits - 1;
#endif
  return std::countr_zero(bits);
}

HWY_INLINE int count_of_sign_bits(Vec<uint8_t> values) {
#if HWY_TARGET == HWY_AVX3
  return std::popcount(_mm512_movepi8_mask(values.raw));
#elif defined(KEEN_X86)
  return std::popcount(static_cast<uint32_t>(KEEN_X86(movemask_epi8)(values.raw)));
#else
  return vaddvq_u8(vshrq_n_u8(values.raw, 7));
#endif
}

/// A bit for each lane of a mask.
template <class T>
HWY_INLINE uint64_t bits_of(hn::Mask<Tag<T>> mask) {
  uint64_t bits = 0;
  hn::StoreMaskBits(Tag<T>(), mask, reinterpret_cast<uint8_t*>(&bits));
  return bits;
}

/// Narrows with saturation, block by 128-bit block, so that it undoes zip_low and zip_high.
HWY_INLINE Vec<uint8_t> pack(Vec<int16_t> low, Vec<int16_t> high) {
#ifdef KEEN_X86
  return Vec<uint8_t>{KEEN_X86(packus_epi16)(low.raw, high.raw)};
#else
  return Vec<uint8_t>(vqmovun_high_s16(vqmovun_s16(low.raw), high.raw));
#endif
}

HWY_INLINE Vec<uint16_t> pack(Vec<int32_t> low, Vec<int32_t> high) {
#ifdef KEEN_X86
  return Vec<uint16_t>{KEEN_X86(packus_epi32)(low.raw, high.raw)};
#else
  return Vec<uint16_t>(vqmovun_high_s32(vqmovun_s32(low.raw), high.raw));
#endif
}

HWY_INLINE Vec<int16_t> pack_signed(Vec<int32_t> low, Vec<int32_t> high) {
#ifdef KEEN_X86
  return Vec<int16_t>{KEEN_X86(packs_epi32)(low.raw, high.raw)};
#else
  return Vec<int16_t>(vqmovn_high_s32(vqmovn_s32(low.raw), high.raw));
#endif
}

/// From AVX2 on, a shift for each lane takes fewer operations than one for all.
HWY_INLINE Vec<int32_t> shift_right(Vec<int32_t> values, int bits) {
#if HWY_TARGET == HWY_SSE4
  return hn::ShiftRightSame(values, bits);
#else
  return values >> splat<int32_t>(bits);
#endif
}

HWY_INLINE Vec<int16_t> shift_right(Vec<int16_t> values, int bits) {
#if HWY_TARGET == HWY_AVX3
  return values >> splat<int16_t>(bits);
#else
  return hn::ShiftRightSame(values, bits);
#endif
}

/// Towards zero. The values must fit, which spares Highway's check.
HWY_INLINE Vec<int32_t> truncated(Vec<float> values) {
#if HWY_TARGET == HWY_AVX3
  return Vec<int32_t>{_mm512_maskz_cvttps_epi32(0xFFFF, values.raw)};
#elif defined(KEEN_X86)
  return Vec<int32_t>{KEEN_X86(cvttps_epi32)(values.raw)};
#else
  return hn::ConvertTo(Tag<int32_t>(), values);
#endif
}

/// The words at each index and after it, as a lane's low and high halves.
HWY_INLINE Vec<uint32_t> gather_pairs(const uint16_t* words, Vec<int32_t> indices) {
#if HWY_TARGET == HWY_AVX3
  return Vec<uint32_t>{_mm512_mask_i32gather_epi32(_mm512_setzero_si512(), 0xFFFF, indices.raw, words, 2)};
#else
  // AVX2's own gather is no faster than this.
  int32_t places[kLanes<int32_t>];
  uint32_t pairs[kLanes<int32_t>];
  store(indices, places);
  for (int i = 0; i < kLanes<int32_t>; ++i) std::memcpy(pairs + i, words + places[i], sizeof pairs[i]);
  return load(pairs);
#endif
}

/// Moves lanes up across the whole vector, and brings in zeros.
template <int kCount>
HWY_INLINE Vec<uint32_t> slide_up(Vec<uint32_t> values) {
#if HWY_TARGET == HWY_AVX3
  return Vec<uint32_t>{_mm512_maskz_alignr_epi32(0xFFFF, values.raw, _mm512_setzero_si512(), 16 - kCount)};
#elif HWY_TARGET == HWY_AVX2
  const __m256i below = _mm256_permute2x128_si256(values.raw, values.raw, 0x08);
  return Vec<uint32_t>{kCount < 4 ? _mm256_alignr_epi8(values.raw, below, (16 - 4 * kCount) & 15)
                                  : _mm256_slli_si256(below, (4 * kCount) & 15)};
#else
  return hn::ShiftLeftLanes<kCount>(Tag<uint32_t>(), values);
#endif
}

/// Saturates to 16 bits, and stores up to `count` samples.
HWY_INLINE void store_narrowed(Vec<int32_t> values, uint16_t* to, int count) {
  store_up_to(hn::DemoteTo(hn::Rebind<uint16_t, Tag<int32_t>>(), values), to, count);
}

/// Saturates four vectors to one of bytes, in plain order.
HWY_INLINE Vec<uint8_t> bytes_of(Vec<int32_t> a, Vec<int32_t> b, Vec<int32_t> c, Vec<int32_t> d) {
  const auto by_blocks = as<int32_t>(pack(pack_signed(a, b), pack_signed(c, d)));
  constexpr int kBlocks = kLanes<int32_t> / 4;
  if constexpr (kBlocks == 1) return as<uint8_t>(by_blocks);
  static constexpr auto kOrder = [] {
    std::array<int32_t, kLanes<int32_t>> order{};
    for (int i = 0; i < kLanes<int32_t>; ++i) order[i] = i % kBlocks * 4 + i / kBlocks;
    return order;
  }();
  return as<uint8_t>(hn::TableLookupLanes(by_blocks, hn::SetTableIndices(Tag<int32_t>(), kOrder.data())));
}

/// Puts in plain order what `pack` has made of two vectors.
template <class V>
HWY_INLINE V unpacked_order(V packed) {
  constexpr int kBlocks = kLanes<int32_t> / 4;
  if constexpr (kBlocks == 1) return packed;
  static constexpr auto kOrder = [] {
    std::array<int32_t, kLanes<int32_t>> order{};
    for (int i = 0; i < kLanes<int32_t>; ++i) order[i] = i / 2 % kBlocks * 4 + i / 2 / kBlocks * 2 + i % 2;
    return order;
  }();
  return as<hn::TFromV<V>>(
      hn::TableLookupLanes(as<int32_t>(packed), hn::SetTableIndices(Tag<int32_t>(), kOrder.data())));
}

/// Saturate two vectors to one of words, in plain order.
HWY_INLINE Vec<uint16_t> words_of(Vec<int32_t> a, Vec<int32_t> b) { return unpacked_order(pack(a, b)); }
HWY_INLINE Vec<int16_t> signed_words_of(Vec<int32_t> a, Vec<int32_t> b) {
  return unpacked_order(pack_signed(a, b));
}

/// Negates the lanes where `sign` is negative. `size` must be zero where `sign` is.
HWY_INLINE Vec<int16_t> with_sign_of(Vec<int16_t> size, Vec<int16_t> sign) {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_SSE4
  return Vec<int16_t>{KEEN_X86(sign_epi16)(size.raw, sign.raw)};
#else
  return hn::IfThenElse(sign < splat<int16_t>(0), hn::Neg(size), size);
#endif
}

HWY_INLINE int sum_of_lanes(Vec<int32_t> values) {
  return hn::GetLane(hn::SumOfLanes(Tag<int32_t>(), values));
}

/// Adds up the 128-bit blocks of a vector.
template <class V>
HWY_INLINE auto sum_of_blocks(V values) {
  if constexpr (sizeof(V) == 16) {
    return values;
  } else {
    const hn::Half<hn::DFromV<V>> half;
    return sum_of_blocks(hn::LowerHalf(half, values) + hn::UpperHalf(half, values));
  }
}

#undef KEEN_X86

template <class V>
HWY_INLINE V zip_low(V a, V b) {
  return hn::InterleaveLower(hn::DFromV<V>(), a, b);
}
template <class V>
HWY_INLINE V zip_high(V a, V b) {
  return hn::InterleaveUpper(hn::DFromV<V>(), a, b);
}

/// The sums of the lanes of four vectors at once.
template <class V, class T = hn::TFromV<V>>
HWY_INLINE std::array<T, 4> totals_of(V a, V b, V c, V d) {
  const auto ab = as<uint64_t>(zip_low(a, b) + zip_high(a, b)),
             cd = as<uint64_t>(zip_low(c, d) + zip_high(c, d));
  std::array<T, 4> sums;
  hn::StoreU(sum_of_blocks(as<T>(zip_low(ab, cd)) + as<T>(zip_high(ab, cd))), hn::Full128<T>(), sums.data());
  return sums;
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
#endif
