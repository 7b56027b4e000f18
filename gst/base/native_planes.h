// Filters work on planes of plain samples in the machine's byte order, with no unused low bits. This gives
// the planes of any format in that form, and takes them back.
#pragma once

#include "common/device_array.h"
#include "gst/base/formats.h"

namespace keen {

/// YUY2 and UYVY have two: their luma, and their chroma in pairs. Plane n is shaped like component n.
class NativePlanes {
 public:
  static int count(const VideoFormat& format) { return format.is_packed_yuv() ? 2 : format.plane_count(); }

  /// The frame's own plane if that is native, unless a copy is `kept`; or else a copy in `memory`.
  static Plane read(const Executor& executor, const VideoFormat& format, const Planes& frame, int index,
                    DeviceArray<>& memory, bool kept = false);
  /// Calls `make(target)` for a native plane like `source`, and leaves that in the frame.
  template <class Make>
  void write(const Executor& executor, const VideoFormat& format, const Planes& frame, int index,
             const Plane& source, Make make) {
    Plane target = format.is_packed_yuv() ? memory_.plane_like(executor, source) : frame[index];
    target.bits = source.bits;
    make(target);
    finish(executor, format, frame, index, target);
  }

 private:
  static void finish(const Executor& executor, const VideoFormat& format, const Planes& frame, int index,
                     const Plane& made);

  DeviceArray<> memory_;
};

}  // namespace keen
