#include "gst/base/native_planes.h"

#include "kernels/recode/recode.h"

namespace keen {
namespace {

using Step = RecodeJob::Step;

Plane as_bytes(const Plane& plane) { return {plane.data, plane.stride, plane.row_bytes(), plane.height}; }

/// Which byte of each pair holds that plane's samples.
int byte_of(const VideoFormat& format, int index) { return format.channel_of(index) % 2; }

}  // namespace

Plane NativePlanes::read(const Executor& executor, const VideoFormat& format, const Planes& frame, int index,
                         DeviceArray<>& memory, bool kept) {
  if (format.is_packed_yuv()) {
    const Rect area = format.area_in_plane(format.bounds(), index);
    const Plane native = memory.plane_like(executor, {nullptr, 0, area.width, area.height, 1 + index});
    dispatch<AlternateKernel>(executor,
                              AlternateJob{as_bytes(native), frame[0], byte_of(format, index), false});
    return native;
  }
  const bool recoded = format.big_endian() || format.shift() > 0;
  if (!recoded && !kept) return frame[index];
  Plane native = memory.plane_like(executor, frame[index]);
  if (!recoded) return executor.copy(frame[index], native), native;
  dispatch<RecodeKernel>(executor, RecodeJob{format.big_endian() ? Step::swap_bytes : Step::shift_down,
                                             frame[index], native, format.shift()});
  native.bits -= format.shift();
  return native;
}

void NativePlanes::finish(const Executor& executor, const VideoFormat& format, const Planes& frame, int index,
                          const Plane& made) {
  if (format.is_packed_yuv()) {
    dispatch<AlternateKernel>(executor, AlternateJob{as_bytes(made), frame[0], byte_of(format, index), true});
  } else if (format.big_endian() || format.shift() > 0) {
    dispatch<RecodeKernel>(executor, RecodeJob{format.big_endian() ? Step::swap_bytes : Step::shift_up,
                                               frame[index], frame[index], format.shift()});
  }
}

}  // namespace keen
