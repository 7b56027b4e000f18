#pragma once

#include "kernels/support/launch.cuh"
#include "kernels/support/team.h"

namespace keen {

/// A team of neighbouring threads in one warp. It waits only for its own.
template <int kSize>
struct Group {
  __device__ static int first() { return static_cast<int>(threadIdx.x) % kSize; }
  __device__ static constexpr int step() { return kSize; }
  __device__ static unsigned mask() {
    return kWholeWarp >> (kWarp - kSize) << (threadIdx.x % kWarp - first());
  }
  template <class T, class Combine>
  __device__ static T fold(T value, Combine combine) {
    return across_lanes<kSize>(value, combine, mask());
  }
  template <class T>
  __device__ static T sum(T value) {
#if __CUDA_ARCH__ >= 800
    if constexpr (std::is_same_v<T, int> && kSize == kWarp) return __reduce_add_sync(kWholeWarp, value);
#endif
    return sum_of_lanes<kSize>(value, mask());
  }
  __device__ static int max(int value) {
#if __CUDA_ARCH__ >= 800
    if constexpr (kSize == kWarp) return __reduce_max_sync(kWholeWarp, value);
#endif
    return max_of_lanes<kSize>(value, mask());
  }
  __device__ static bool any(bool value) { return __ballot_sync(mask(), value) != 0; }
  __device__ static void share_writes() { __syncwarp(mask()); }
};

/// A team of all the threads of a block.
template <int kSize>
struct Block {
  __device__ static int first() { return static_cast<int>(threadIdx.x); }
  __device__ static constexpr int step() { return kSize; }
  template <class T, class Combine>
  __device__ static T fold(T value, Combine combine) {
    __shared__ T of_warps[kSize / kWarp];
    of_warps[first() / kWarp] = across_lanes(value, combine);
    __syncthreads();
    value = across_lanes<kSize / kWarp>(of_warps[first() % (kSize / kWarp)], combine);
    __syncthreads();
    return value;
  }
  /// It is built from its highest bit down, by counting the values under each guess.
  template <int kMaxCount, int kBits, class Value>
  __device__ static int quantile(int count, float share, Value value) {
    static_assert(kMaxCount % kSize == 0);
    unsigned values[kMaxCount / kSize];
#pragma unroll
    for (int i = 0; i < kMaxCount / kSize; ++i)
      values[i] = i * kSize + first() < count ? value(i * kSize + first()) : -1;
    const auto count_under = [&](unsigned limit) {
      int under = 0;
#pragma unroll
      for (const unsigned own : values) under += __syncthreads_count(own < limit);
      return under;
    };
    const int known = count_under(1U << 31), rank = rank_of(share, known);
    int found = 0;
    for (int bit = 1 << (kBits - 1); bit > 0; bit /= 2) found += count_under(found + bit) <= rank ? bit : 0;
    return known > 0 ? found : -1;
  }
};

}  // namespace keen
