// A thread's own histogram in shared memory, which slides down a column of windows (Huang, 1979).
#pragma once

#include "kernels/median/median.h"
#include "kernels/support/launch.cuh"

namespace keen {

/// `Count` must hold a window's area. The words of a warp's threads lie side by side, one to a bank.
template <class Count, int kBins, int kThreads>
class ThreadHistogram {
  static constexpr int kPerWord = 4 / sizeof(Count), kCountBits = 8 * sizeof(Count);
  /// The search moves by groups of bins, so that an edge in the picture takes few steps.
  static constexpr int kGroup = 8;

 public:
  static constexpr int kBlockWords = kBins / kPerWord * kThreads;

  __device__ explicit ThreadHistogram(uint32_t* block) : own_(block + threadIdx.x) {
#pragma unroll 8
    for (int i = 0; i < kBins / kPerWord; ++i) own_[i * kThreads] = 0;
  }

  /// Adds `entering(i)` for each i below `count`, and with `kSlides` takes `leaving(i)` away.
  template <bool kSlides, class Entering, class Leaving>
  __device__ void exchange(int count, Entering entering, Leaving leaving) {
    const auto batch = [&]<int kCount>(int first) {
      [[maybe_unused]] uint32_t in[kCount], out[kCount];
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        in[i] = entering(first + i);
        if constexpr (kSlides) out[i] = leaving(first + i);
      }
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        if constexpr (kSlides) add(out[i], -1);
        add(in[i], 1);
      }
    };
    // The count is odd.
    int done = 0;
#pragma unroll 1
    for (; done + 8 < count; done += 8) batch.template operator()<8>(done);
    if (count - done == 7) batch.template operator()<7>(done);
    if (count - done == 5) batch.template operator()<5>(done);
    if (count - done == 3) batch.template operator()<3>(done);
    if (count - done == 1) batch.template operator()<1>(done);
  }

  __device__ RankedBin find(int rank) {
    while (below_ > rank) below_ -= read_group(first_ -= kGroup);
    for (int total = read_group(first_); below_ + total <= rank; total = read_group(first_ += kGroup))
      below_ += total;
    RankedBin found{static_cast<int>(first_), rank - below_};
    int left = found.rank;
#pragma unroll
    for (int i = 0; i < kGroup - 1; ++i) {
      left -= static_cast<Count>(group_[i / kPerWord] >> i % kPerWord * kCountBits);
      if (left >= 0) found = {found.bin + 1, left};
    }
    return found;
  }

 private:
  /// No other thread shares the word. An atomic is used because nothing waits for it, as it would for a load.
  /// This is nearly all the work, and the compiler's own form of it takes twice the instructions.
  __device__ void add(uint32_t bin, int sign) {
    asm volatile(
        "{ .reg .b32 address, one; .reg .pred below;"
        "and.b32 address, %1, %5; mad.lo.u32 address, address, %6, %3;"
        "mul.lo.u32 one, %1, %7; shf.l.wrap.b32 one, 0, %2, one;"
        "red.shared.add.u32 [address], one;"
        "setp.lt.u32 below, %1, %4; @below add.s32 %0, %0, %2; }"
        : "+r"(below_)
        : "r"(bin), "r"(sign), "r"(static_cast<uint32_t>(__cvta_generic_to_shared(own_))), "r"(first_),
          "n"(-kPerWord), "n"(4 * kThreads / kPerWord), "n"(kCountBits)
        : "memory");
  }

  /// Returns the group's total.
  __device__ int read_group(uint32_t first) {
    uint32_t sum = 0;
#pragma unroll
    for (int i = 0; i < kGroup / kPerWord; ++i) sum += group_[i] = own_[(first / kPerWord + i) * kThreads];
    return static_cast<int>(sum * (kPerWord == 4 ? 0x01010101U : 0x00010001U) >> (32 - kCountBits));
  }

  uint32_t* own_;
  uint32_t group_[kGroup / kPerWord];
  uint32_t first_ = 0;  ///< of the group in which the last search ended
  int below_ = 0;       ///< the count before that
};

/// Calls `body` with a value of the narrowest type that holds the window's area.
template <class Body>
void with_count_type(const MedianJob& job, Body body) {
  job.width* job.height <= UINT8_MAX ? body(uint8_t{}) : body(uint16_t{});
}

}  // namespace keen
