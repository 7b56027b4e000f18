#include "tests/support/model_gpu.h"

#include <cstring>

#include "common/error.h"

namespace keen::test {

void ModelGpu::launch(const gpu::Stream& stream, std::function<void()> kernel) {
  enqueue(stream.handle(), std::move(kernel));
}

void* ModelGpu::allocate(size_t bytes) {
  const std::lock_guard lock(mutex_);
  if (used_ + bytes > capacity) throw Error(Fault::gpu, "the model GPU is out of memory");
  used_ += bytes;
  ++allocations;
  std::vector<uint8_t> block(bytes, 0xCD);
  void* address = block.data();
  blocks_[address] = std::move(block);
  return address;
}

void ModelGpu::release(void* memory) noexcept {
  const std::lock_guard lock(mutex_);
  used_ -= blocks_.extract(memory).mapped().size();
}

size_t ModelGpu::free_bytes() {
  const std::lock_guard lock(mutex_);
  return capacity - used_;
}

gpu::Handle ModelGpu::create_stream(gpu::Priority /*priority*/) {
  const std::lock_guard lock(mutex_);
  return &queues_.emplace_back();
}

gpu::Handle ModelGpu::create_event() {
  const std::lock_guard lock(mutex_);
  return &events_.emplace_back();
}

void ModelGpu::copy(gpu::Handle stream, const gpu::Copy& copy) {
  enqueue(stream, [copy] {
    for (size_t y = 0; y < copy.rows; ++y) {
      std::memcpy(static_cast<uint8_t*>(copy.to) + y * copy.to_stride,
                  static_cast<const uint8_t*>(copy.from) + y * copy.from_stride, copy.row_bytes);
    }
  });
}

void ModelGpu::zero(gpu::Handle stream, void* memory, size_t bytes) {
  enqueue(stream, [=] { std::memset(memory, 0, bytes); });
}

void ModelGpu::record(gpu::Handle event, gpu::Handle stream) {
  const std::lock_guard lock(mutex_);
  auto* queue = static_cast<Queue*>(stream);
  *static_cast<Point*>(event) = {queue, queue->done + queue->work.size()};
}

void ModelGpu::make_wait(gpu::Handle stream, gpu::Handle event) {
  const std::lock_guard lock(mutex_);
  static_cast<Queue*>(stream)->work.emplace_back([point = *static_cast<Point*>(event)] { run_to(point); });
}

void ModelGpu::wait_for_event(gpu::Handle event) {
  const std::lock_guard lock(mutex_);
  run_to(*static_cast<Point*>(event));
}

void ModelGpu::wait_for_stream(gpu::Handle stream) {
  const std::lock_guard lock(mutex_);
  auto* queue = static_cast<Queue*>(stream);
  run_to({queue, queue->done + queue->work.size()});
}

void ModelGpu::enqueue(gpu::Handle stream, std::function<void()> work) {
  const std::lock_guard lock(mutex_);
  static_cast<Queue*>(stream)->work.push_back(std::move(work));
}

void ModelGpu::run_to(Point point) {
  while (point.queue && point.queue->done < point.count) {
    point.queue->work.front()();
    point.queue->work.pop_front();
    ++point.queue->done;
  }
}

}  // namespace keen::test
