// A buffer's planes, wherever an executor works.
#pragma once

#include <optional>

#include "common/device_array.h"
#include "common/gpu/mirror.h"
#include "gst/base/log.h"
#include "gst/base/mapped_frame.h"

namespace keen {

/// The GPU that holds a current copy of the frame, or null.
gpu::DevicePtr device_holding(GstBuffer* buffer);

/// False if the frame must first be copied to keen memory: a GPU cannot reach it, or its samples are
/// misaligned.
bool usable_in_place(GstBuffer* buffer, const VideoFormat& format, bool on_gpu);

using SparePlanes = std::array<DeviceArray<>, kMaxPlanes>;

class FrameAccess {
 public:
  enum class Mode { read, write };

  /// `spare` holds the planes if the frame lies in another CUDA context than the executor's.
  FrameAccess(GstBuffer* buffer, const VideoFormat& format, const Executor& executor, Mode mode,
              SparePlanes& spare, const Log& log);
  ~FrameAccess();

  const Planes& planes() const { return planes_; }
  /// After all work on the planes has been queued. The buffer may then be pushed or released.
  void finish();

 private:
  const Executor& executor_;
  Mode mode_;
  gpu::Mirror* mirror_ = nullptr;
  std::optional<MappedFrame> mapped_;
  Planes planes_;
  std::optional<Planes> foreign_;
  bool finished_ = false;
};

}  // namespace keen
