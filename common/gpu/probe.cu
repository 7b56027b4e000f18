#include <cuda_runtime.h>

#include "common/gpu/probe.h"

namespace keen::gpu {
namespace {

__global__ void probe_kernel() {}

}  // namespace

cudaError_t run_probe_kernel(cudaStream_t stream) {
  const cudaError_t status =
      cudaLaunchKernel(reinterpret_cast<const void*>(probe_kernel), dim3(1), dim3(1), nullptr, 0, stream);
  return status == cudaSuccess ? cudaStreamSynchronize(stream) : status;
}

}  // namespace keen::gpu
