// On the GPU, 16-bit samples are loaded and worked on two at a time: the first in a word's low half.
#pragma once

#include <cstring>

#include "kernels/support/launch.cuh"

namespace keen {

using Pair = unsigned;
/// Times a value, the pair with it in both halves.
inline constexpr Pair kBoth = 0x10001;

__device__ inline int low_of(Pair pair) { return static_cast<int16_t>(pair); }
__device__ inline int high_of(Pair pair) { return static_cast<int>(pair) >> 16; }
__device__ inline Pair pair_of(int low, int high) { return __byte_perm(low, high, 0x5410); }
/// The second sample of one pair, and the first of the next.
__device__ inline Pair straddling(Pair first, Pair second) { return __funnelshift_r(first, second, 16); }

template <int kWords>
struct PairRun {
  Pair pairs[kWords];

  __device__ int operator[](int index) const {
    return index % 2 == 0 ? low_of(pairs[index / 2]) : high_of(pairs[index / 2]);
  }
};

/// Reads runs that start at any sample, and at the same place in other rows.
class RunReader {
 public:
  __device__ explicit RunReader(const int16_t* first)
      : odd_(static_cast<unsigned>(reinterpret_cast<uintptr_t>(first) / 2 % 2)), first_(first - odd_) {}

  /// The offset is in samples, and even. It reads up to two samples more to the right, and one to the left.
  template <int kCount>
  __device__ PairRun<(kCount + 1) / 2> at(ptrdiff_t offset) const {
    const auto* words = reinterpret_cast<const Pair*>(first_ + offset);
    PairRun<(kCount + 1) / 2> run;
#pragma unroll
    for (int i = 0; 2 * i < kCount; ++i)
      run.pairs[i] =
          __funnelshift_r(__ldg(words + i), 2 * i + 1 < kCount ? __ldg(words + i + 1) : 0, 16 * odd_);
    return run;
  }

 private:
  unsigned odd_;
  const int16_t* first_;
};

template <int kWords>
using Words = std::conditional_t<kWords == 4, uint4, std::conditional_t<kWords == 2, uint2, Pair>>;

/// With one load, so `first` must lie a multiple of that many words along a row of a whole plane.
template <int kWords>
__device__ inline PairRun<kWords> aligned_run_at(const int16_t* first) {
  const Words<kWords> words = __ldg(reinterpret_cast<const Words<kWords>*>(first));
  PairRun<kWords> run;
  memcpy(&run, &words, sizeof run);
  return run;
}

/// Of the pair that starts at `x`, the bits that lie before `end`.
__device__ inline Pair bits_before(int x, int end) { return x + 1 < end ? ~0U : x < end ? 0xFFFF : 0; }

/// Likewise aligned. The plane's border stays zero. Rows past its end must lie in that: writing zeros
/// there costs less than a branch.
template <int kWords>
__device__ inline void put_run(const Plane& plane, int x, int y, PairRun<kWords> run) {
  const Pair inside = y < plane.height ? ~0U : 0;
#pragma unroll
  for (int i = 0; i < kWords; ++i) run.pairs[i] &= bits_before(x + 2 * i, plane.width) & inside;
  Words<kWords> words;
  memcpy(&words, &run, sizeof run);
  *reinterpret_cast<Words<kWords>*>(plane.row<int16_t>(y) + x) = words;
}

/// The run of `value(i)`.
template <int kWords, class Value>
__device__ inline PairRun<kWords> run_of(Value value) {
  PairRun<kWords> run;
#pragma unroll
  for (int i = 0; i < kWords; ++i) run.pairs[i] = pair_of(value(2 * i), value(2 * i + 1));
  return run;
}

}  // namespace keen
