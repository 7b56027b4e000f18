// GStreamer's CUDA library, loaded at run time if it is there.
#pragma once

#include <mutex>

#include "common/gpu/device.h"
#include "gst/base/handles.h"

namespace keen {

namespace gst_cuda {

// Copied from the library's header, and checked against it in gst_cuda_layout.cpp.
/// GST_MAP_CUDA. Without it a map downloads the frame.
inline constexpr int kMapFlag = GST_MAP_FLAG_LAST << 1;
inline constexpr const char* kMemoryType = "gst.cuda.memory";
/// The start of GstCudaMemory.
struct MemoryHead {
  GstMemory memory;
  GstObject* context;
};
/// The start of GstCudaStream, from GStreamer 1.24 on.
struct StreamHead {
  GstMiniObject object;
  GstObject* context;
};

/// Whether both the library and a driver are installed.
bool usable();
/// Whether to offer CUDAMemory for that GPU. If a stock element could take up the offer, a kernel must have
/// run there.
bool may_offer(int device_id);
/// Null unless the buffer is one CUDA memory.
gpu::DevicePtr device_of(GstBuffer* buffer);
/// Waits for work that the producer left on the memory's stream, as it may from GStreamer 1.24 on.
void wait_for_producer(GstBuffer* buffer);
/// Likewise for a consumer, which may give a buffer back while its reads are still queued.
void wait_for_consumer(GstBuffer* buffer);

}  // namespace gst_cuda

/// The CUDA context that an element shares with the stock elements of its pipeline.
class SharedCudaContext {
 public:
  explicit SharedCudaContext(GstElement* element) : element_(element) {}
  ~SharedCudaContext() { reset(); }

  void accept(GstContext* context, int device_id);
  bool answer(GstQuery* query);
  /// These two ask the neighbours for a context, or make one.
  gpu::DevicePtr device(int device_id);
  /// From GStreamer 1.24 on, its buffers name the stream of the pool in `allocation`, or else a new one.
  /// Stock elements keep their work in order only if they share a stream.
  ObjectPtr<GstBufferPool> new_pool(int device_id, GstQuery* allocation);
  void reset();

 private:
  ObjectPtr<GstObject> ensure(int device_id);
  GstElement* element_;
  /// Recursive, because a context that `ensure` asks for comes back through `accept`.
  std::recursive_mutex mutex_;
  GstObject* context_ = nullptr;  ///< owned; the library fills it in
};

}  // namespace keen
