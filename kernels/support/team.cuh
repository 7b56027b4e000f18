#pragma once

#include "kernels/support/launch.cuh"
#include "kernels/support/team.h"

namespace keen {

/// A team of neighbouring threads in one warp. It waits only for its own.
template <int kSize>
struct Group {
  __device__ static int first() { return static_cast<int>(threadIdx.x) % kSize; }
  __device__ static int step() { return kSize; }
  __device__ static unsigned mask() {
    return kWholeWarp >> (kWarp - kSize) << (threadIdx.x % kWarp - first());
  }
  template <class T, class Combine>
  __device__ static T fold(T value, Combine combine) {
    return across_lanes<kSize>(value, combine, mask());
  }
  template <class T>
  __device__ static T sum(T value) {
    return sum_of_lanes<kSize>(value, mask());
  }
  __device__ static bool any(bool value) { return __ballot_sync(mask(), value) != 0; }
  __device__ static void share_writes() { __syncwarp(mask()); }
};

}  // namespace keen
