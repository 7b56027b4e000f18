#pragma once

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "common/resources.h"

namespace keen {

/// How many buffers a pool may have out: 256 MiB, or 40 over the minimum if that is more, which covers a
/// decoder's reference frames. A slow consumer then makes the producer wait. One that returns nothing at all
/// may be a delay line that needs more, so the limit then rises slowly, to a quarter of all memory.
class BufferLimit {
 public:
  void reset(size_t buffer_bytes, size_t minimum) {
    const std::lock_guard lock(mutex_);
    const size_t bytes = std::max<size_t>(buffer_bytes, 4096);
    allowed_ = std::max(minimum + 40, (size_t{256} << 20) / bytes);
    ceiling_ = host_memory_limit() / 4 / bytes;
  }

  /// False when flushing, or if it would have to wait and may not.
  bool take(bool may_wait) {
    std::unique_lock lock(mutex_);
    const auto ready = [&] { return flushing_ || out_ < allowed_; };
    while (may_wait && !changed_.wait_for(lock, kLongestWait, ready)) {
      if (allowed_ < ceiling_) allowed_ += kGrowth;
    }
    if (flushing_ || !ready()) return false;
    ++out_;
    return true;
  }

  /// A pool also releases the buffers that it starts with, which were never taken.
  void give_back() {
    const std::lock_guard lock(mutex_);
    out_ -= out_ > 0;
    changed_.notify_all();
  }

  void set_flushing(bool flushing) {
    const std::lock_guard lock(mutex_);
    flushing_ = flushing;
    changed_.notify_all();
  }

 private:
  static constexpr std::chrono::seconds kLongestWait{3};
  static constexpr size_t kGrowth = 16;

  std::mutex mutex_;
  std::condition_variable changed_;
  size_t allowed_ = 0, ceiling_ = 0, out_ = 0;
  bool flushing_ = false;
};

}  // namespace keen
