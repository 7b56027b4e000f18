#include "gst/volume/slice_format.h"

#include "common/error.h"
#include "gst/base/buffers.h"
#include "gst/base/mapped_frame.h"

namespace keen {
namespace {

constexpr const char* kSliceType = "video/x-keen-slice";

void add_memory(GstBuffer* buffer, size_t bytes) {
  void* memory = g_try_malloc0(bytes);
  if (!memory) throw std::bad_alloc();
  gst_buffer_append_memory(buffer,
                           gst_memory_new_wrapped(GstMemoryFlags{}, memory, bytes, 0, bytes, memory, g_free));
}

/// Calls `body(index, bytes)` for each sample of a component.
template <class Body>
void for_each_sample(const VideoFormat& video, const Planes& planes, int component, const Rect& bounds,
                     Body body) {
  const GstVideoFormatInfo& layout = *video.info.finfo;
  const ptrdiff_t step = layout.pixel_stride[component];
  for (int y = 0; y < bounds.height; ++y) {
    uint8_t* row = planes[layout.plane[component]].row(y) + layout.poffset[component];
    for (int x = 0; x < bounds.width; ++x) body(static_cast<size_t>(y) * bounds.width + x, row + x * step);
  }
}

}  // namespace

CapsPtr slice_caps(Formats video) {
  CapsPtr caps(gst_caps_from_string(
      text_of(kSliceType, ", format=F32LE, width=[1,", kMaxSide, "], height=[1,", kMaxSide, "]").c_str()));
  gst_caps_append(caps.get(), video_caps(video, Memories::host).release());
  return caps;
}

SliceFormat::SliceFormat(const GstCaps* caps) {
  const GstStructure* fields = gst_caps_get_structure(caps, 0);
  gst_structure_get(fields, "width", G_TYPE_INT, &bounds_.width, "height", G_TYPE_INT, &bounds_.height,
                    nullptr);
  check_frame_size(bounds_.width, bounds_.height);
  if (!gst_structure_has_name(fields, kSliceType)) video_ = VideoFormat::of(caps);
  gst_structure_get_int(fields, "slices", &slices_);
  if (int frames = 0, seconds = 0;
      gst_structure_get_fraction(fields, "framerate", &frames, &seconds) && frames > 0)
    duration_ = gst_util_uint64_scale_int_ceil(GST_SECOND, seconds, frames);
}

Rect SliceFormat::bounds(int component) const {
  return video_ ? video_->area_in_plane(bounds_, component) : bounds_;
}

std::vector<float> SliceFormat::read(GstBuffer* frame, int component) const {
  const Rect area = bounds(component);
  const size_t count = static_cast<size_t>(area.width) * area.height;
  if (!video_ && gst_buffer_get_size(frame) < count * sizeof(float)) {
    throw Error(Fault::format, "a buffer of ", gst_buffer_get_size(frame),
                " bytes is too small for a slice of ", area.width, "x", area.height, " floats");
  }
  if (!video_) {
    std::vector<float> values(count);
    gst_buffer_extract(frame, 0, values.data(), count * sizeof(float));
    return values;
  }
  const MappedFrame mapped(frame, *video_, GST_MAP_READ);
  std::vector<float> values(count);
  const SampleCoding coding = video_->coding();
  for_each_sample(*video_, mapped.planes(), component, area, [&](size_t i, const uint8_t* bytes) {
    values[i] = static_cast<float>(coding.read(bytes));
  });
  return values;
}

BufferPtr SliceFormat::stand_in_for(GstBuffer* frame) const {
  BufferPtr stand_in(gst_buffer_new());
  copy_description(frame, stand_in.get());
  if (!video_ || video_->shape(0).channels < 4) return stand_in;
  add_memory(stand_in.get(), video_->info.size);
  const MappedFrame from(frame, *video_, GST_MAP_READ), to(stand_in.get(), *video_, GST_MAP_WRITE);
  for (int y = 0; y < bounds_.height; ++y)
    std::copy_n(from.planes()[0].row(y), from.planes()[0].row_bytes(), to.planes()[0].row(y));
  return stand_in;
}

void SliceFormat::write(std::span<const float> values, GstBuffer* frame, int component) const {
  if (gst_buffer_n_memory(frame) == 0) add_memory(frame, video_ ? video_->info.size : values.size_bytes());
  if (!video_) return void(gst_buffer_fill(frame, 0, values.data(), values.size_bytes()));
  const MappedFrame mapped(frame, *video_, GST_MAP_READ | GST_MAP_WRITE);
  const float most = white();
  const SampleCoding coding = video_->coding();
  for_each_sample(*video_, mapped.planes(), component, bounds(component), [&](size_t i, uint8_t* bytes) {
    // In this order, so that NaN is black.
    coding.write(static_cast<int>(std::min(most, std::max(0.0F, values[i] + 0.5F))), bytes);
  });
}

}  // namespace keen
