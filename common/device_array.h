// The one way for a kernel to hold an array from frame to frame.
#pragma once

#include <span>

#include "common/executor.h"
#include "common/gpu/host_bytes.h"

namespace keen {

/// Where an array lies when its executor is a GPU.
enum class Placement {
  device,
  pinned_host,  ///< for items that a kernel touches once or twice, where a copy would take longer
};

/// What DeviceArray does, in bytes.
class DeviceStorage {
 public:
  explicit DeviceStorage(Placement placement) : placement_(placement) {}

  /// Null on the host.
  gpu::DevicePtr device() const { return streams_ ? streams_->device() : nullptr; }
  /// Takes the contents along to where another executor works. Work on them must have finished.
  void move_to(const Executor& executor, gpu::Transfer up = gpu::Transfer::table_up,
               gpu::Transfer down = gpu::Transfer::results_down);
  /// Queues the copy of `on_host()` to the device.
  void upload(const Executor& executor);

 protected:
  void resize(const Executor& executor, size_t bytes);
  uint8_t* host_side(size_t bytes);
  uint8_t* download(const Executor& executor, size_t bytes);

  uint8_t* data_ = nullptr;
  size_t size_ = 0;

 private:
  Placement placement_;
  gpu::StreamPoolPtr streams_;
  AlignedBytes on_cpu_;
  gpu::Allocation on_gpu_;
  size_t gpu_capacity_ = 0;
  std::unique_ptr<gpu::HostBytes> pinned_;
};

/// Items in device memory for a GPU, and in host memory for any other executor. Memory is kept for reuse.
template <class T = uint8_t>
class DeviceArray : public DeviceStorage {
 public:
  DeviceArray(Placement placement = Placement::device) : DeviceStorage(placement) {}

  /// The address for kernels.
  T* data() const { return reinterpret_cast<T*>(data_); }
  size_t size() const { return size_ / sizeof(T); }

  /// The contents are lost if the array grows, or if the executor works somewhere else than the last. Work
  /// that is queued on them is safe, since freeing device memory waits for it.
  T* resize(const Executor& executor, size_t count) {
    DeviceStorage::resize(executor, count * sizeof(T));
    return data();
  }
  /// Makes room for a plane of that shape, with padded rows.
  Plane plane_like(const Executor& executor, const Plane& shape) {
    Plane plane = shape.padded_shape();
    plane.data = resize(executor, plane.span_bytes());
    return plane;
  }
  /// Copies a table in, and waits for that.
  T* assign(const Executor& executor, std::span<const T> table) {
    resize(executor, table.size());
    if (!table.empty()) executor.upload({data_, table.data(), size_});
    return data();
  }

  /// The items for the host to fill in before `upload`.
  std::span<T> on_host() { return {reinterpret_cast<T*>(host_side(size_)), size()}; }
  /// Queues a copy of the first items to the host. They are there once the executor has been waited for.
  std::span<const T> download(const Executor& executor, size_t count) {
    return {reinterpret_cast<T*>(DeviceStorage::download(executor, count * sizeof(T))), count};
  }
};

}  // namespace keen
