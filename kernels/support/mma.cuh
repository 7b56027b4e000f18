// Exact integer matrix products on tensor cores. Numbers wider than a byte are split into byte planes.
//
// A warp multiplies 16 x 32 weights by 32 x 8 samples. With g = lane / 4 and t = lane % 4, a thread holds:
//   weights  x, y: rows g and g + 8 at columns 4t to 4t + 3;  z, w: the same, 16 columns on
//   samples  x: rows 4t to 4t + 3 of column g;  y: the same, 16 rows on
//   sums     0, 1: columns 2t and 2t + 1 of row g;  2, 3: the same of row g + 8
#pragma once

#include "kernels/support/launch.cuh"

namespace keen {

inline constexpr int kMmaOutputs = 16, kMmaColumns = 8, kMmaDepth = 32;

#define KEEN_WITH_SIGNS(instruction)                                     \
  if constexpr (kSignedWeights && kSignedSamples) instruction("s8.s8");  \
  if constexpr (kSignedWeights && !kSignedSamples) instruction("s8.u8"); \
  if constexpr (!kSignedWeights && kSignedSamples) instruction("u8.s8"); \
  if constexpr (!kSignedWeights && !kSignedSamples) instruction("u8.u8")

/// Half the depth: 16 x 16 weights by 16 x 8 samples.
template <bool kSignedWeights, bool kSignedSamples>
__device__ inline void multiply_add(int (&sums)[4], uint2 weights, uint32_t samples) {
#if __CUDA_ARCH__ >= 800
#define KEEN_MMA(types)                                                                                  \
  asm("mma.sync.aligned.m16n8k16.row.col.s32." types ".s32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};" \
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])                                       \
      : "r"(weights.x), "r"(weights.y), "r"(samples))
#else
  // Turing has only eight rows at a time.
#define KEEN_MMA(types)                                                                  \
  asm("mma.sync.aligned.m8n8k16.row.col.s32." types                                      \
      ".s32 {%0,%1}, {%4}, {%6}, {%0,%1};"                                               \
      "mma.sync.aligned.m8n8k16.row.col.s32." types ".s32 {%2,%3}, {%5}, {%6}, {%2,%3};" \
      : "+&r"(sums[0]), "+&r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])                     \
      : "r"(weights.x), "r"(weights.y), "r"(samples))
#endif
  KEEN_WITH_SIGNS(KEEN_MMA);
#undef KEEN_MMA
}

template <bool kSignedWeights, bool kSignedSamples>
__device__ inline void multiply_add(int (&sums)[4], uint4 weights, uint2 samples) {
#if __CUDA_ARCH__ >= 800
#define KEEN_MMA(types)                                            \
  asm("mma.sync.aligned.m16n8k32.row.col.s32." types               \
      ".s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3]) \
      : "r"(weights.x), "r"(weights.y), "r"(weights.z), "r"(weights.w), "r"(samples.x), "r"(samples.y))
  KEEN_WITH_SIGNS(KEEN_MMA);
#undef KEEN_MMA
#else
  multiply_add<kSignedWeights, kSignedSamples>(sums, make_uint2(weights.x, weights.y), samples.x);
  multiply_add<kSignedWeights, kSignedSamples>(sums, make_uint2(weights.z, weights.w), samples.y);
#endif
}

#undef KEEN_WITH_SIGNS

/// Sums of products of numbers in byte planes, lowest first. Two planes of weights are a signed number, and
/// one is unsigned. Totals are right modulo 2^32.
template <int kWeightPlanes, int kSamplePlanes, bool kSignedSamples = false>
class PlaneSums {
 public:
  __device__ PlaneSums(int start = 0) : places_{{start, start, start, start}} {}

  template <class Weights, class Samples>
  __device__ void add(const Weights (&weights)[kWeightPlanes], const Samples (&samples)[kSamplePlanes]) {
    constexpr int kTop = kSamplePlanes - 1;
#pragma unroll
    for (int plane = 0; plane < kTop; ++plane) {
      multiply_add<false, false>(places_[plane], weights[0], samples[plane]);
      if constexpr (kWeightPlanes == 2)
        multiply_add<true, false>(places_[plane + 1], weights[1], samples[plane]);
    }
    multiply_add<false, kSignedSamples>(places_[kTop], weights[0], samples[kTop]);
    if constexpr (kWeightPlanes == 2)
      multiply_add<true, kSignedSamples>(places_[kTop + 1], weights[1], samples[kTop]);
  }

  __device__ int total(int index) const {
    int sum = places_[kPlaces - 1][index];
// In assembly, or the compiler regroups two steps into three.
#pragma unroll
    for (int place = kPlaces - 2; place >= 0; --place)
      asm("mad.lo.s32 %0, %0, 256, %1;" : "+r"(sum) : "r"(places_[place][index]));
    return sum;
  }

 private:
  static constexpr int kPlaces = kWeightPlanes + kSamplePlanes - 1;
  int places_[kPlaces][4];
};

/// Byte `plane` of each of four values, as a word.
KEEN_HD uint32_t byte_plane(int plane, int a, int b, int c, int d) {
#ifdef __CUDA_ARCH__
  // Neighbouring planes share the first two steps.
  const uint32_t pairs = plane < 2 ? 0x5140 : 0x7362;
  return __byte_perm(__byte_perm(a, b, pairs), __byte_perm(c, d, pairs), plane % 2 ? 0x7632 : 0x5410);
#else
  const auto byte = [&](int value) { return static_cast<uint32_t>(value) >> 8 * plane & 0xFF; };
  return byte(a) | byte(b) << 8 | byte(c) << 16 | byte(d) << 24;
#endif
}

}  // namespace keen
