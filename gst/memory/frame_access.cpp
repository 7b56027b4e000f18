#include "gst/memory/frame_access.h"

#include "common/error.h"
#include "gst/memory/allocator.h"
#include "gst/memory/gst_cuda.h"

namespace keen {

gpu::DevicePtr device_holding(GstBuffer* buffer) {
  const gpu::Mirror* mirror = mirror_of(buffer);
  return mirror ? mirror->current_device() : gst_cuda::device_of(buffer);
}

bool usable_in_place(GstBuffer* buffer, const VideoFormat& format, bool on_gpu) {
  const FrameLayout layout(buffer, format);
  const bool keen_memory = mirror_of(buffer) != nullptr;
  if (!keen_memory && gst_cuda::device_of(buffer)) return true;
  if (on_gpu && !keen_memory) return false;
  const int sample_bytes = layout.shapes[0].sample_bytes();
  const auto all_usable = [&](const Planes& planes) {
    return std::all_of(planes.begin(), planes.begin() + format.plane_count(), [&](const Plane& plane) {
      return plane.aligned_to(sample_bytes) && (!on_gpu || plane.stride > 0);
    });
  };
  if (!keen_memory)
    return sample_bytes == 1 || all_usable(MappedFrame(buffer, format, GST_MAP_READ).planes());
  // A mirror starts on a page, and mapping it to see would download it.
  return all_usable(
      layout.at(reinterpret_cast<uint8_t*>(4096 + offset_in_mirror(buffer))));  // NOLINT(*-int-to-ptr)
}

FrameAccess::FrameAccess(GstBuffer* buffer, const VideoFormat& format, const Executor& executor, Mode mode,
                         SparePlanes& spare, const Log& log)
    : executor_(executor), mode_(mode) {
  const int flags = mode == Mode::read ? GST_MAP_READ : GST_MAP_WRITE;
  if (!executor.on_gpu()) {
    if (gst_cuda::device_of(buffer)) log.debug("maps CUDAMemory on the host, so GStreamer copies the frame");
    planes_ = mapped_.emplace(buffer, format, flags).planes();
    return;
  }
  mirror_ = mirror_of(buffer);
  if (mirror_) {
    const FrameLayout layout(buffer, format);
    uint8_t* base = mode == Mode::read ? mirror_->begin_device_read(executor.streams)
                                       : mirror_->begin_device_write(executor.streams);
    planes_ = layout.at(base + offset_in_mirror(buffer));
  } else {
    planes_ = mapped_.emplace(buffer, format, flags | gst_cuda::kMapFlag).planes();
    mode == Mode::read ? gst_cuda::wait_for_producer(buffer) : gst_cuda::wait_for_consumer(buffer);
  }

  // Kernels cannot reach into another context, but copies can.
  const gpu::DevicePtr holder = device_holding(buffer);
  if (!holder || holder == executor.device()) return;
  log.debug("copies the frame, which lies in another CUDA context");
  foreign_ = planes_;
  for (int i = 0; i < format.plane_count(); ++i) {
    planes_[i] = spare[i].plane_like(executor, planes_[i]);
    if (mode == Mode::read) executor.copy((*foreign_)[i], planes_[i]);
  }
}

FrameAccess::~FrameAccess() {
  if (finished_ || !executor_.on_gpu()) return;
  try {
    executor_.stream().wait();  // an error cut the work short, and the buffer is about to go
  } catch (const Error&) {
    // A failed context runs nothing more.
  }
}

void FrameAccess::finish() {
  if (foreign_ && mode_ == Mode::write) {
    for (int i = 0; i < kMaxPlanes; ++i) executor_.copy(planes_[i], (*foreign_)[i]);
  }
  if (mirror_) {
    mode_ == Mode::read ? mirror_->end_device_read(executor_.streams)
                        : mirror_->end_device_write(executor_.streams);
  } else if (executor_.on_gpu()) {
    executor_.stream().wait();  // stock elements do not wait for our CUDA events
  }
  mapped_.reset();
  finished_ = true;
}

}  // namespace keen
