// A thread sums four neighbouring samples at once. Bytes are multiplied where they lie, by dp2a.
#pragma once

#include "kernels/convolve/convolve.h"
#include "kernels/support/tile.cuh"

namespace keen {

inline constexpr int kQuad = 4;

/// How the samples of a row lie, which decides how taps are read.
enum class Layout {
  grey_bytes,   ///< neighbours are adjacent bytes, so one instruction takes two taps
  word_pixels,  ///< four bytes a pixel, so every tap is an aligned word
  other_bytes,
  deep_grey,  ///< the offsets of taps are known at compile time
  deep,
};

constexpr bool is_deep(Layout layout) { return layout == Layout::deep_grey || layout == Layout::deep; }

/// For taps whose offsets are not constants.
constexpr Layout at_run_time(Layout layout) { return layout == Layout::deep_grey ? Layout::deep : layout; }

template <Layout kLayout>
__device__ inline int pixel_bytes(const Plane& plane) {
  return kLayout == Layout::deep_grey ? 2 : kLayout == Layout::word_pixels ? 4 : plane.pixel_bytes();
}

template <Layout kLayout>
using QuadWord = std::conditional_t<is_deep(kLayout), uint64_t, uint32_t>;

template <class Body>
void with_layout(const Plane& plane, Body body) {
  if (plane.bits > 8 && plane.channels == 1) return body(std::integral_constant<Layout, Layout::deep_grey>());
  if (plane.bits > 8) return body(std::integral_constant<Layout, Layout::deep>());
  if (plane.channels == 1) return body(std::integral_constant<Layout, Layout::grey_bytes>());
  if (plane.channels == 4) return body(std::integral_constant<Layout, Layout::word_pixels>());
  body(std::integral_constant<Layout, Layout::other_bytes>());
}

/// Two signed weights times the low or the high two unsigned bytes. CUDA has no intrinsic for mixed signs.
__device__ inline int add_pair(int sum, uint32_t weights, uint32_t bytes, bool high) {
  if (high) {
    asm("dp2a.hi.s32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(weights), "r"(bytes));
  } else {
    asm("dp2a.lo.s32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(weights), "r"(bytes));
  }
  return sum;
}

/// One tap, `offset` bytes from the thread's own aligned samples.
template <Layout kLayout>
__device__ inline void add_tap(int (&sums)[kQuad], const uint8_t* own, int offset, int weight) {
  if constexpr (kLayout == Layout::deep_grey) {
    // Neighbouring taps share these loads and the unpacking.
    const auto* chunks = reinterpret_cast<const uint2*>(own + (offset & -8));
    const uint2 low = chunks[0], high = chunks[1];
#pragma unroll
    for (int i = 0; i < kQuad; ++i) {
      const int index = (offset & 7) / 2 + i;
      const uint32_t word = index < 2 ? low.x : index < 4 ? low.y : index < 6 ? high.x : high.y;
      sums[i] += weight * static_cast<int>(index % 2 ? word >> 16 : word & 0xFFFF);
    }
  } else if constexpr (kLayout == Layout::deep) {
#pragma unroll
    for (int i = 0; i < kQuad; ++i) sums[i] += weight * reinterpret_cast<const uint16_t*>(own + offset)[i];
  } else {
    const auto* words = reinterpret_cast<const uint32_t*>(own + (offset & -4));
    const uint32_t bytes =
        kLayout == Layout::word_pixels ? words[0] : __funnelshift_r(words[0], words[1], 8 * offset);
#pragma unroll
    for (int i = 0; i < kQuad; ++i)
      sums[i] = add_pair(sums[i], i % 2 ? weight << 16 : weight & 0xFFFF, bytes, i >= 2);
  }
}

/// The grey bytes that `kTaps` centred taps reach from a thread's four, in registers.
template <int kTaps>
class GreyWindow {
 public:
  __device__ explicit GreyWindow(const uint8_t* own) {
#pragma unroll
    for (int i = 0; i < kWords; ++i) words_[i] = reinterpret_cast<const uint32_t*>(own)[i - kSide];
#pragma unroll
    for (int i = 0; i < kWords; ++i)
      shifted_[i] = __funnelshift_r(words_[i], i + 1 < kWords ? words_[i + 1] : 0, 8);
  }

  /// `pairs` holds the weights two to a word, and then a zero.
  __device__ void add_to(int (&sums)[kQuad], const uint32_t* pairs) const {
#pragma unroll
    for (int tap = 0; tap < kTaps; tap += 2) {
#pragma unroll
      for (int i = 0; i < kQuad; ++i) {
        const int byte = 4 * kSide - kTaps / 2 + tap + i;
        sums[i] = add_pair(sums[i], pairs[tap / 2], (byte % 2 ? shifted_ : words_)[byte / 4], byte % 4 >= 2);
      }
    }
  }

 private:
  static constexpr int kSide = (kTaps / 2 + 3) / 4;
  static constexpr int kWords = 2 * kSide + 1;
  uint32_t words_[kWords], shifted_[kWords];
};

template <class Word, int kRows>
__device__ inline void finish_words(const int (&sums)[kRows][kQuad], const Finish& finish, int max_value,
                                    Word (&words)[kRows]) {
  const auto finish_all = [&](auto unsigned_sum) {
#pragma unroll
    for (int y = 0; y < kRows; ++y) {
      int values[kQuad];
#pragma unroll
      for (int i = 0; i < kQuad; ++i) values[i] = (unsigned_sum(sums[y][i]) + finish.bias) >> finish.shift;
      words[y] = sizeof(Word) == kQuad ? saturated_bytes(values) : saturated_words(values, max_value);
    }
  };
  if (finish.absolute) {
    finish_all([](int sum) { return magnitude(sum); });
  } else {
    finish_all([](int sum) { return sum; });
  }
}

template <class Word, int kRows>
__device__ inline void finish_rows(const int (&sums)[kRows][kQuad], const Finish& finish, int max_value,
                                   ColumnWriter<Word>& writer) {
  Word words[kRows];
  finish_words(sums, finish, max_value, words);
  writer.write(words);
}

/// A thread's place in a block that makes 32 quads by `kRows` rows for each of its warps.
template <Layout kLayout, int kRows>
struct QuadColumn {
  using Word = QuadWord<kLayout>;
  static constexpr int kWarps = 4;
  static constexpr dim3 threads() { return {kWarp, kWarps}; }
  static Tiling tiling_for(const WindowJob& job, int radius_x, int radius_y) {
    return {job, kWarp * sizeof(Word), kWarps * kRows, radius_x, radius_y};
  }

  __device__ QuadColumn(const WindowJob& job, const Tiling& tiling)
      : top_row(load_tile(job, tiling) +
                (static_cast<int>(threadIdx.y) * kRows - tiling.top) * tiling.stride +
                threadIdx.x * sizeof(Word)),
        writer(job, tiling.x() + threadIdx.x * sizeof(Word), tiling.y(job) + threadIdx.y * kRows) {}

  const uint8_t* top_row;  ///< the thread's own samples, in the highest row that its windows reach
  ColumnWriter<Word> writer;
};

}  // namespace keen
