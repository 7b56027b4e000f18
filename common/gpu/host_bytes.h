#pragma once

#include <cstddef>
#include <cstdint>

#include "common/gpu/device.h"

namespace keen::gpu {

/// Page-aligned host memory that is pinned when a GPU first needs it, so CPU pipelines never start CUDA.
class HostBytes {
 public:
  explicit HostBytes(size_t size);
  ~HostBytes();
  HostBytes(const HostBytes&) = delete;
  HostBytes& operator=(const HostBytes&) = delete;

  uint8_t* data() const { return data_; }
  size_t size() const { return size_; }

  /// False at the process's cap, or if the system refuses. Copies then still work, but slowly.
  bool pin(const DevicePtr& device);

 private:
  size_t size_;
  uint8_t* data_;
  DevicePtr pinned_by_;
  bool refused_ = false;
};

size_t pinned_bytes();

/// KEEN_PINNED_MB, or by default 2 GiB or a quarter of all memory, whichever is less.
size_t pinned_bytes_cap();

}  // namespace keen::gpu
