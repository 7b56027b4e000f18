#include "gst/elements/volume/slice_format.h"

#include "common/error.h"
#include "kernels/diffuse/samples.h"

namespace keen {
namespace {

/// A slice's values, in the shape of a frame of floats.
Plane as_plane(float* values, const Plane& shape) {
  return {reinterpret_cast<uint8_t*>(values), shape.row_bytes(), shape.width, shape.height, shape.channels};
}

}  // namespace

CapsPtr slice_caps(Formats video, Memories memories) {
  CapsPtr caps(gst_caps_from_string(
      text_of(kSliceMediaType, ", format=F32LE, width=[1,", kMaxSide, "], height=[1,", kMaxSide, "]")
          .c_str()));
  gst_caps_append(caps.get(), video_caps(video, memories).release());
  return caps;
}

SliceFormat::SliceFormat(const GstCaps* caps) : frame_(VideoFormat::of(caps)) {
  gst_structure_get_int(gst_caps_get_structure(caps, 0), "slices", &slices_);
  const GstVideoFormatInfo& layout = *frame_.info.finfo;
  int left_over = 0 + 1 + 2 + 3;
  for (int i = 0; i < (is_video() ? std::min(3, static_cast<int>(layout.n_components)) : 1); ++i) {
    channels_.push_back({i, frame_.channel_of(i)});
    left_over -= frame_.channel_of(i);
  }
  if (is_video() && frame_.shape(0).channels == 4) channels_.push_back({0, left_over});
}

void SliceFormat::read(const Executor& executor, const Planes& planes, int channel, float* values) const {
  const auto [component, index] = channels_[channel];
  if (!is_video()) return executor.copy(planes[0], as_plane(values, planes[0]));
  dispatch<SliceKernel>(executor,
                        SliceJob{SliceJob::Direction::to_slice, frame_.component_in(planes, component), index,
                                 frame_.coding(), values});
}

void SliceFormat::write(const Executor& executor, float* values, const Planes& planes, int channel) const {
  const auto [component, index] = channels_[channel];
  if (!is_video()) return executor.copy(as_plane(values, planes[0]), planes[0]);
  dispatch<SliceKernel>(executor,
                        SliceJob{SliceJob::Direction::to_frame, frame_.component_in(planes, component), index,
                                 frame_.coding(), values});
}

}  // namespace keen
