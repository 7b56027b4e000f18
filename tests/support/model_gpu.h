#pragma once

#include <deque>
#include <functional>
#include <map>
#include <mutex>

#include "common/gpu/device.h"

namespace keen::test {

/// A GPU for machines with none, and the laziest that CUDA's rules allow: work runs only once the host waits
/// for something that depends on it. A missing wait therefore always shows, as wrong bytes.
class ModelGpu final : public gpu::Device {
 public:
  /// Queues a stand-in for a kernel.
  void launch(const gpu::Stream& stream, std::function<void()> kernel);

  size_t capacity = SIZE_MAX;  ///< in bytes
  int allocations = 0;

  int ordinal() const override { return 0; }
  void push_context() override {}
  void pop_context() noexcept override {}
  void* allocate(size_t bytes) override;
  void release(void* memory) noexcept override;
  size_t free_bytes() override;
  bool pin(void* /*host*/, size_t /*bytes*/) override { return true; }
  void unpin(void* /*host*/) noexcept override {}
  gpu::Handle create_stream(gpu::Priority /*priority*/) override;
  void destroy_stream(gpu::Handle /*stream*/) noexcept override {}
  gpu::Handle create_event() override;
  void destroy_event(gpu::Handle /*event*/) noexcept override {}
  void copy(gpu::Handle stream, const gpu::Copy& copy) override;
  void zero(gpu::Handle stream, void* memory, size_t bytes) override;
  void record(gpu::Handle event, gpu::Handle stream) override;
  void make_wait(gpu::Handle stream, gpu::Handle event) override;
  void wait_for_event(gpu::Handle event) override;
  void wait_for_stream(gpu::Handle stream) override;

 private:
  struct Queue {
    std::deque<std::function<void()>> work;
    size_t done = 0;
  };
  struct Point {
    Queue* queue = nullptr;
    size_t count = 0;
  };
  void enqueue(gpu::Handle stream, std::function<void()> work);
  static void run_to(Point point);

  std::mutex mutex_;
  std::deque<Queue> queues_;
  std::deque<Point> events_;
  std::map<void*, std::vector<uint8_t>> blocks_;
  size_t used_ = 0;
};

}  // namespace keen::test
