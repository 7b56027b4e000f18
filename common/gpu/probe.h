#pragma once

#include <cuda_runtime_api.h>

namespace keen::gpu {

/// Runs an empty kernel in the current context. Only that shows that the driver can load this build's code.
cudaError_t run_probe_kernel(cudaStream_t stream);

}  // namespace keen::gpu
