// A GPU behind a small interface, and handles that own what it gives out. No CUDA header is needed here,
// so everything above builds without CUDA, and tests can put a model of a GPU in its place.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace keen::gpu {

using Handle = void*;

/// A copy of rows, between any two of host and device memory.
struct Copy {
  void* to;
  const void* from;
  size_t row_bytes;
  size_t rows = 1;
  size_t to_stride = 0, from_stride = 0;
};

/// Waiting kernels of an urgent stream start before those of others.
enum class Priority { normal, urgent };

/// One CUDA context. Every method may be called from any thread, and leaves its current context alone.
class Device {
 public:
  virtual ~Device() = default;

  virtual int ordinal() const = 0;
  virtual void push_context() = 0;
  virtual void pop_context() noexcept = 0;

  virtual void* allocate(size_t bytes) = 0;
  virtual void release(void* memory) noexcept = 0;
  virtual size_t free_bytes() = 0;
  /// False if the system refuses to lock that memory.
  virtual bool pin(void* host, size_t bytes) = 0;
  virtual void unpin(void* host) noexcept = 0;
  /// Whether kernels can use pinned memory by its host address.
  virtual bool reaches_pinned_memory() const { return false; }

  virtual Handle create_stream(Priority priority) = 0;
  virtual void destroy_stream(Handle stream) noexcept = 0;
  virtual Handle create_event() = 0;
  virtual void destroy_event(Handle event) noexcept = 0;

  virtual void copy(Handle stream, const Copy& copy) = 0;
  virtual void zero(Handle stream, void* memory, size_t bytes) = 0;
  virtual void record(Handle event, Handle stream) = 0;
  virtual void make_wait(Handle stream, Handle event) = 0;
  virtual void wait_for_event(Handle event) = 0;
  virtual void wait_for_stream(Handle stream) = 0;
};

using DevicePtr = std::shared_ptr<Device>;

/// The primary context of a GPU. Throws an error that says why there is none.
DevicePtr open_device(int ordinal);

/// A CUcontext that someone else made, and that `owner` keeps alive. One context gives one Device.
DevicePtr adopt_context(Handle context, std::shared_ptr<void> owner);

/// Makes a device's context current for a block.
class ContextScope {
 public:
  explicit ContextScope(Device& device) : device_(device) { device.push_context(); }
  ~ContextScope() { device_.pop_context(); }
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;

 private:
  Device& device_;
};

/// Frees a handle through the device that made it.
template <void (Device::*kRelease)(Handle) noexcept>
struct Deleter {
  DevicePtr device;
  void operator()(Handle handle) const noexcept { ((*device).*kRelease)(handle); }
};

/// Copies refer to the same stream.
class Stream {
 public:
  explicit Stream(const DevicePtr& device, Priority priority = Priority::normal)
      : device_(device),
        handle_(device->create_stream(priority), Deleter<&Device::destroy_stream>{device}),
        priority_(priority) {}

  Handle handle() const { return handle_.get(); }
  const DevicePtr& device() const { return device_; }
  Priority priority() const { return priority_; }
  void copy(const Copy& copy) const { device()->copy(handle(), copy); }
  void zero(void* memory, size_t bytes) const { device()->zero(handle(), memory, bytes); }
  void wait() const { device()->wait_for_stream(handle()); }

 private:
  DevicePtr device_;
  std::shared_ptr<void> handle_;
  Priority priority_;
};

/// A point in a stream. Until it is first recorded, it counts as reached.
class Event {
 public:
  void record(const Stream& stream) {
    if (handle_.get_deleter().device != stream.device())
      handle_ = {stream.device()->create_event(), {stream.device()}};
    stream.device()->record(handle_.get(), stream.handle());
  }
  void make_wait(const Stream& stream) const {
    if (handle_) stream.device()->make_wait(stream.handle(), handle_.get());
  }
  void wait() const {
    if (handle_) handle_.get_deleter().device->wait_for_event(handle_.get());
  }

 private:
  std::unique_ptr<void, Deleter<&Device::destroy_event>> handle_;
};

/// A block of device memory. Kernels keep their data in a DeviceArray, and frames in a Mirror.
using Allocation = std::unique_ptr<void, Deleter<&Device::release>>;

inline Allocation allocate(const DevicePtr& device, size_t bytes) {
  constexpr size_t kSlack = 16;  // kernels read whole aligned 16-byte words
  return {device->allocate(bytes + kSlack), {device}};
}

}  // namespace keen::gpu
