#pragma once

#include <atomic>
#include <memory>

#include "common/gpu/device.h"

namespace keen::gpu {

/// What has crossed the bus on one element's account. Its frames may add to it after it has gone.
struct Traffic {
  std::atomic<uint64_t> uploaded{0};          ///< bytes of pixels
  std::atomic<uint64_t> downloaded{0};        ///< bytes of pixels
  std::atomic<uint64_t> other_downloaded{0};  ///< bytes of results, and of samples for measuring
  std::atomic<uint64_t> pageable_copies{0};   ///< frames copied slowly, for want of pinned memory
};

/// One element's streams: three, so that the upload, kernels and download of neighbouring frames overlap.
struct Lanes {
  explicit Lanes(const DevicePtr& device, std::shared_ptr<Traffic> account = std::make_shared<Traffic>())
      : upload(device), compute(device), download(device), traffic(std::move(account)) {}

  const DevicePtr& device() const { return compute.device(); }

  Stream upload, compute, download;

  std::shared_ptr<Traffic> traffic;
  /// Whether the host reads the frames made here, going by the latest whose fate is known.
  std::atomic<bool> output_is_read{false};
};

using LanesPtr = std::shared_ptr<Lanes>;

}  // namespace keen::gpu
