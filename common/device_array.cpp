#include "common/device_array.h"

namespace keen {

void DeviceStorage::resize(const Executor& executor, size_t bytes) {
  const bool moves = executor.device() != device();
  if (moves) on_cpu_ = {};
  if (moves || bytes > gpu_capacity_) on_gpu_.reset();
  streams_ = executor.streams;
  data_ = nullptr;
  size_ = 0;
  if (!executor.on_gpu()) {
    data_ = on_cpu_.reserve(std::max<size_t>(bytes, 1));
  } else if (placement_ == Placement::pinned_host && device()->reaches_pinned_memory() && host_side(bytes) &&
             pinned_->pin(device())) {
    data_ = pinned_->data();
  } else {
    if (!on_gpu_) {
      on_gpu_ = gpu::allocate(device(), bytes);
      gpu_capacity_ = bytes;
    }
    data_ = static_cast<uint8_t*>(on_gpu_.get());
  }
  size_ = bytes;
}

uint8_t* DeviceStorage::host_side(size_t bytes) {
  if (!streams_) return data_;
  // Pinning is slow, so an array that grows gets room to grow further.
  if (!pinned_ || pinned_->size() < bytes) pinned_ = std::make_unique<gpu::HostBytes>(2 * bytes);
  pinned_->pin(device());
  return pinned_->data();
}

void DeviceStorage::upload(const Executor& executor) {
  if (!executor.on_gpu() || size_ == 0) return;
  if (uint8_t* host = host_side(size_); host != data_) executor.stream().copy({data_, host, size_});
  executor.streams->traffic->count(gpu::Transfer::table_up, size_);
}

uint8_t* DeviceStorage::download(const Executor& executor, size_t bytes) {
  uint8_t* host = host_side(bytes);
  if (!executor.on_gpu() || bytes == 0) return host;
  if (host != data_) executor.stream().copy({host, data_, bytes});
  executor.streams->traffic->count(gpu::Transfer::results_down, bytes);
  return host;
}

void DeviceStorage::move_to(const Executor& executor, gpu::Transfer up, gpu::Transfer down) {
  if (size_ == 0 || executor.device() == device()) return;
  std::vector<uint8_t> contents(size_);
  Executor{.streams = streams_}.download({contents.data(), data_, size_}, down);
  resize(executor, contents.size());
  executor.upload({data_, contents.data(), size_}, up);
}

}  // namespace keen
