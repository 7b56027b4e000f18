// Sixteen aligned bytes of a row: the widest access that a thread has.
#pragma once

#include "kernels/support/launch.cuh"

namespace keen {

inline constexpr int kChunkBytes = 16;

struct alignas(kChunkBytes) Chunk {
  uint32_t word[4];
};

__device__ inline Chunk load_chunk(const uint8_t* address) {
  const uint4 value = __ldg(reinterpret_cast<const uint4*>(address));
  return {{value.x, value.y, value.z, value.w}};
}

/// Stores the bytes of `chunk` that fall in [begin, end) of the row; it starts at byte `at`.
__device__ inline void store_chunk(uint8_t* row, int at, const Chunk& chunk, int begin, int end) {
  if (at >= begin && at + kChunkBytes <= end) {
    *reinterpret_cast<uint4*>(row + at) =
        make_uint4(chunk.word[0], chunk.word[1], chunk.word[2], chunk.word[3]);
    return;
  }
#pragma unroll
  for (int i = 0; i < kChunkBytes; ++i) {
    if (at + i >= begin && at + i < end) row[at + i] = chunk.word[i / 4] >> (i % 4 * 8);
  }
}

/// Stores the samples of `word` that fall in [begin, end) of a row, which need not be aligned.
template <class Word>
__device__ inline void store_word(uint8_t* row, int at, Word word, int begin, int end) {
  constexpr int kBytes = sizeof(Word);
  if (at >= begin && at + kBytes <= end && reinterpret_cast<uintptr_t>(row) % kBytes == 0) {
    *reinterpret_cast<Word*>(row + at) = word;
    return;
  }
  if constexpr (kBytes > 4) {
    // GStreamer's strides are multiples of four only.
    store_word(row, at, static_cast<uint32_t>(word), begin, end);
    return store_word(row, at + 4, static_cast<uint32_t>(word >> 32), begin, end);
  } else {
#pragma unroll 1
    for (int i = std::max(0, begin - at); i < std::min(kBytes, end - at); ++i) row[at + i] = word >> (8 * i);
  }
}

/// Four values, clamped to bytes.
__device__ inline uint32_t saturated_bytes(const int (&values)[4]) {
  uint32_t packed = 0;
#pragma unroll
  for (int i = 2; i >= 0; i -= 2)
    asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %0;" : "+r"(packed) : "r"(values[i + 1]), "r"(values[i]));
  return packed;
}

/// Four values, clamped to deep samples.
__device__ inline uint64_t saturated_words(const int (&values)[4], int max_value) {
  const auto two = [&](int i) {
    uint32_t packed = 0;
    asm("cvt.pack.sat.u16.s32 %0, %1, %2;" : "=r"(packed) : "r"(values[i + 1]), "r"(values[i]));
    return __vminu2(packed, max_value * 0x10001U);
  };
  return uint64_t{two(2)} << 32 | two(0);
}

/// 0xFF in each byte of the word at byte `at` that falls in [begin, end).
__device__ inline uint32_t byte_mask(int at, int begin, int end) {
  const auto from = [at](int edge) {
    return __funnelshift_lc(0, 0xFFFFFFFF, 8 * std::clamp(edge - at, 0, 4));
  };
  return from(begin) & ~from(end);
}

__device__ inline uint32_t blend(uint32_t mask, uint32_t yes, uint32_t no) {
  return (yes & mask) | (no & ~mask);
}

}  // namespace keen
