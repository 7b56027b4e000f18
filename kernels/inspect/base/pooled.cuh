// What the kernels on the pooled maps share. The maps are small and many, so one launch serves all that are
// ready, and its blocks are numbered through them.
#pragma once

#include "kernels/inspect/base/halve.h"
#include "kernels/support/pairs.cuh"

namespace keen {

inline constexpr int kBlockColumns = kWarp, kBlockRows = 4;

/// Which blocks work on which plane.
template <int kCapacity>
class BlockShares {
 public:
  /// For that many threads.
  void add(int columns, int rows) {
    columns_[count_] = ceil_div(columns, kBlockColumns);
    ends_[count_] = blocks() + columns_[count_] * ceil_div(rows, kBlockRows);
    ++count_;
  }
  int count() const { return count_; }
  Grid grid() const { return {static_cast<unsigned>(blocks()), {kBlockColumns, kBlockRows}}; }

  /// The plane of this thread, and its place there.
  __device__ int find(int& x, int& y) const {
    int plane = 0, block = static_cast<int>(blockIdx.x);
    while (block >= ends_[plane]) ++plane;
    if (plane > 0) block -= ends_[plane - 1];
    x = block % columns_[plane] * kBlockColumns + static_cast<int>(threadIdx.x);
    y = block / columns_[plane] * kBlockRows + static_cast<int>(threadIdx.y);
    return plane;
  }

 private:
  int blocks() const { return count_ > 0 ? ends_[count_ - 1] : 0; }

  int count_ = 0;
  int ends_[kCapacity] = {}, columns_[kCapacity] = {};
};

/// With this added, no pooled sample is negative, so a plain sum of words sums both halves.
inline constexpr Pair kBias = 2048;
static_assert(kMaxPooled < kBias);

/// Flips a bit and masks. nvcc would make two instructions of that, one for each constant.
__device__ inline Pair biased(Pair pair) {
  asm("lop3.b32 %0, %0, %1, %2, (0xF0 ^ 0xCC) & 0xAA;"
      : "+r"(pair)
      : "n"(kBias * kBoth), "n"((2 * kBias - 1) * kBoth));
  return pair;
}
__device__ inline Pair unbiased(Pair pair) { return (pair + (0x8000 - kBias) * kBoth) ^ 0x8000 * kBoth; }

/// Eight aligned samples, with the pairs before and after them.
__device__ inline PairRun<6> wide_run_at(const int16_t* first) {
  const PairRun<4> middle = aligned_run_at<4>(first);
  return {{aligned_run_at<1>(first - 2).pairs[0], middle.pairs[0], middle.pairs[1], middle.pairs[2],
           middle.pairs[3], aligned_run_at<1>(first + 8).pairs[0]}};
}

}  // namespace keen
