#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <memory>

#include "common/gpu/device.h"

namespace keen::gpu {

enum class Transfer { pixels_up, pixels_down, table_up, results_down };

/// What has crossed the bus for one element. Its frames may add to it after the element has gone.
struct Traffic {
  void count(Transfer kind, size_t size) {
    totals[static_cast<int>(kind)] += size;
    if (log) log(kind, size);
  }
  uint64_t bytes(Transfer kind) const { return totals[static_cast<int>(kind)]; }

  std::array<std::atomic<uint64_t>, 4> totals{};
  std::atomic<uint64_t> pageable_copies{0};  ///< frames copied slowly, because no memory could be pinned
  std::function<void(Transfer, size_t)> log;
};

/// One element's streams: three, so that the upload, kernels and download of neighbouring frames overlap.
struct StreamPool {
  explicit StreamPool(const DevicePtr& device, std::shared_ptr<Traffic> counts = std::make_shared<Traffic>())
      : upload(device), compute(device), download(device), traffic(std::move(counts)) {}
  /// For another frame in flight, whose kernels must not queue behind those of `other`.
  StreamPool(const StreamPool& other, Stream own)
      : upload(other.upload), compute(std::move(own)), download(other.download), traffic(other.traffic) {}

  const DevicePtr& device() const { return compute.device(); }

  Stream upload, compute, download;
  std::shared_ptr<Traffic> traffic;
  /// Whether the host mapped the last frame that was made here and has been used since.
  std::atomic<bool> output_is_read{false};
};

using StreamPoolPtr = std::shared_ptr<StreamPool>;

}  // namespace keen::gpu
