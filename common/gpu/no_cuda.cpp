// Takes the place of cuda_device.cpp in a build without CUDA.
#include "common/error.h"
#include "common/gpu/device.h"

namespace keen::gpu {

DevicePtr open_device(int /*ordinal*/) {
  throw Error(Fault::gpu, "CUDA is not usable: gst-keen was built without it (it needs nvcc 12.4 or later)");
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the CUDA build keeps the owner
DevicePtr adopt_context(Handle /*context*/, std::shared_ptr<void> /*owner*/) { return open_device(0); }

}  // namespace keen::gpu
