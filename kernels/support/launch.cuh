// How every CUDA kernel is started.
#pragma once

#include <cuda_runtime.h>

#include <type_traits>

#include "common/executor.h"
#include "common/gpu/cuda_check.h"

namespace keen {

inline constexpr int kWarp = 32;
inline constexpr unsigned kWholeWarp = 0xFFFFFFFF;

/// What a block may have on every GPU, by asking and without.
inline constexpr int kSharedBytesOnRequest = 64 << 10;
inline constexpr size_t kSharedBytesEverywhere = 48 << 10;

struct Grid {
  dim3 blocks, threads;
  size_t shared_bytes = 0;
  int max_shared_bytes = kSharedBytesOnRequest;  ///< the same for all launches of a kernel
};

/// Enough blocks of `threads` for a thread an item.
inline Grid grid_over(int columns, int rows, dim3 threads) {
  return {{ceil_div<unsigned>(columns, threads.x), ceil_div<unsigned>(rows, threads.y)}, threads};
}

inline cudaStream_t cuda_stream(const Executor& executor) {
  return static_cast<cudaStream_t>(executor.stream().handle());
}

inline int attribute_of(const Executor& executor, cudaDeviceAttr attribute) {
  int value = 0;
  gpu::check(cudaDeviceGetAttribute(&value, attribute, executor.device()->ordinal()), "asking about the GPU");
  return value;
}

/// In the device's context.
template <class Kernel>
void allow_shared_memory(const Grid& grid, Kernel kernel) {
  if (grid.shared_bytes <= kSharedBytesEverywhere) return;
  gpu::check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, grid.max_shared_bytes),
             "asking for shared memory");
}

/// How many such blocks the whole GPU runs at once.
template <class Kernel>
int resident_blocks(const Executor& executor, const Grid& grid, Kernel kernel) {
  const gpu::ContextScope scope(*executor.device());
  allow_shared_memory(grid, kernel);
  int blocks = 0;
  gpu::check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(
                 &blocks, kernel, static_cast<int>(grid.threads.x * grid.threads.y * grid.threads.z),
                 grid.shared_bytes),
             "asking about the GPU");
  return blocks * attribute_of(executor, cudaDevAttrMultiProcessorCount);
}

template <class... Parameters>
void launch(const Executor& executor, const Grid& grid, void (*kernel)(Parameters...),
            std::type_identity_t<Parameters>... arguments) {
  if (grid.shared_bytes > kSharedBytesEverywhere) {
    const gpu::ContextScope scope(*executor.device());
    allow_shared_memory(grid, kernel);
  }
  if (executor.graph) {
    return executor.graph->add({reinterpret_cast<const void*>(kernel),
                                {grid.blocks.x, grid.blocks.y, grid.blocks.z},
                                {grid.threads.x, grid.threads.y, grid.threads.z},
                                static_cast<unsigned>(grid.shared_bytes)},
                               arguments...);
  }
  const gpu::ContextScope scope(*executor.device());
  void* addresses[] = {&arguments...};
  gpu::check(cudaLaunchKernel(reinterpret_cast<const void*>(kernel), grid.blocks, grid.threads, addresses,
                              grid.shared_bytes, cuda_stream(executor)),
             "starting a kernel");
}

__device__ inline int thread_x() { return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); }
__device__ inline int thread_y() { return static_cast<int>(blockIdx.y * blockDim.y + threadIdx.y); }

/// Combines the values of `kLanes` neighbouring threads, and gives each the result.
template <int kLanes = kWarp, class T, class Combine>
__device__ inline T across_lanes(T value, Combine combine, unsigned mask = kWholeWarp) {
#pragma unroll
  for (int distance = kLanes / 2; distance > 0; distance /= 2)
    value = combine(value, __shfl_xor_sync(mask, value, distance));
  return value;
}

template <int kLanes = kWarp, class T>
__device__ inline T sum_of_lanes(T value, unsigned mask = kWholeWarp) {
  return across_lanes<kLanes>(
      value, [](T a, T b) { return a + b; }, mask);
}

template <int kLanes = kWarp, class T>
__device__ inline T max_of_lanes(T value, unsigned mask = kWholeWarp) {
  return across_lanes<kLanes>(
      value, [](T a, T b) { return std::max(a, b); }, mask);
}

}  // namespace keen
