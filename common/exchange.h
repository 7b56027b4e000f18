#pragma once

#include <span>

#include "common/executor.h"
#include "common/gpu/host_bytes.h"

namespace keen {

/// Items that the host and a kernel both use. For a GPU there are two copies, and the host's is pinned.
template <class T>
class Exchange {
 public:
  /// For items that a kernel touches once or twice: reaching across the bus is then quicker than copying.
  static Exchange in_place_if_possible() {
    Exchange exchange;
    exchange.prefers_in_place_ = true;
    return exchange;
  }
  /// The host's items. Those of an earlier call may be lost.
  std::span<T> resize(const Executor& executor, size_t count) {
    if (!host_ || host_->size() < count * sizeof(T))
      host_ = std::make_unique<gpu::HostBytes>(2 * count * sizeof(T) + 1);
    count_ = count;
    const bool pinned = executor.on_gpu() && host_->pin(executor.device());
    copied_ =
        executor.on_gpu() && !(prefers_in_place_ && pinned && executor.device()->reaches_pinned_memory());
    placed_ = copied_ ? device_.reserve<T>(executor.device(), host_->size() / sizeof(T)) : items().data();
    return items();
  }
  std::span<T> items() const { return {host_ ? reinterpret_cast<T*>(host_->data()) : nullptr, count_}; }
  /// The kernel's items.
  T* placed() const { return placed_; }

  /// Both only queue a copy.
  void send(const Executor& executor) const {
    if (copied_ && count_ > 0) executor.stream().copy({placed_, host_->data(), count_ * sizeof(T)});
  }
  void fetch(const Executor& executor) const {
    const size_t bytes = count_ * sizeof(T);
    if (!executor.on_gpu() || bytes == 0) return;
    if (copied_) executor.stream().copy({host_->data(), placed_, bytes});
    executor.lanes->traffic->other_downloaded += bytes;
  }

 private:
  std::unique_ptr<gpu::HostBytes> host_;
  gpu::DeviceBytes device_;
  T* placed_ = nullptr;
  size_t count_ = 0;
  bool prefers_in_place_ = false, copied_ = false;
};

}  // namespace keen
