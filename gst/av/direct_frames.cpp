#include "gst/av/direct_frames.h"

#include "gst/av/pixels.h"
#include "gst/base/mapped_frame.h"

namespace keen::av {
namespace {

constexpr int kAlignment = 64;
/// Decoders work in blocks, and read a little past the last row.
constexpr int kBlock = 64;
constexpr int kSpareRows = 4;

/// Memory that stays where it is when unmapped. The decoder cannot keep it mapped, because a buffer
/// that is mapped for writing cannot be shared.
bool has_fixed_address(GstBuffer* buffer) {
  if (gst_buffer_n_memory(buffer) != 1) return false;
  GstMemory* memory = gst_buffer_peek_memory(buffer, 0);
  return gst_memory_is_type(memory, GST_ALLOCATOR_SYSMEM) || gst_memory_is_type(memory, kKeenMemoryType);
}

}  // namespace

bool DirectFrames::Strides::are_for(const VideoFormat& video) const {
  return video_format_of(static_cast<AVPixelFormat>(format)) == GST_VIDEO_INFO_FORMAT(&video.info) &&
         width == video.width() && height == video.height();
}

void DirectFrames::note_strides(const AVCodecContext& codec, const AVFrame& frame) {
  const std::lock_guard lock(mutex_);
  strides_ = {
      frame.format, codec.width, codec.height, {frame.linesize[0], frame.linesize[1], frame.linesize[2]}};
}

void DirectFrames::pad(const VideoFormat& format, bool takes_video_meta, GstBufferPool* pool,
                       GstStructure* config) {
  const int spare_rows = round_up(format.height(), kBlock) + kSpareRows - format.height();
  GstAllocator* allocator = nullptr;
  GstAllocationParams params;
  gst_allocation_params_init(&params);
  gst_buffer_pool_config_get_allocator(config, &allocator, &params);
  const ObjectPtr<GstAllocator> kept(allocator ? GST_ALLOCATOR(gst_object_ref(allocator)) : nullptr);
  params.align |= kAlignment - 1;
  if (takes_video_meta && gst_buffer_pool_has_option(pool, GST_BUFFER_POOL_OPTION_VIDEO_ALIGNMENT)) {
    GstVideoAlignment alignment{};
    const std::lock_guard lock(mutex_);
    const int padded_width = strides_.are_for(format) ? strides_.bytes[0] / format.shape(0).pixel_bytes()
                                                      : round_up(format.width(), 2 * kBlock);
    alignment.padding_right = padded_width - format.width();
    alignment.padding_bottom = spare_rows;
    gst_buffer_pool_config_add_option(config, GST_BUFFER_POOL_OPTION_VIDEO_ALIGNMENT);
    gst_buffer_pool_config_set_video_alignment(config, &alignment);
  } else if (format.plane_count() == 1) {
    params.padding =
        static_cast<gsize>(spare_rows) * format.info.stride[0];  // unseen, after the usual layout
  }
  gst_buffer_pool_config_set_allocator(config, allocator, &params);
}

void DirectFrames::use(ObjectPtr<GstBufferPool> pool, const VideoFormat& format) {
  guint maximum = 0;
  if (pool) {
    const StructurePtr config(gst_buffer_pool_get_config(pool.get()));
    gst_buffer_pool_config_get_params(config.get(), nullptr, nullptr, nullptr, &maximum);
  }
  const std::lock_guard lock(mutex_);
  // A decoder's reference frames could use up a small pool.
  pool_ = maximum == 0 || maximum >= 32 ? std::move(pool) : nullptr;
  format_ = format;
}

bool DirectFrames::lend(AVCodecContext& codec, AVFrame& frame, bool still) {
  const std::lock_guard lock(mutex_);
  if (!pool_ || (!still && !strides_.are_for(format_)) ||
      video_format_of(static_cast<AVPixelFormat>(frame.format)) != GST_VIDEO_INFO_FORMAT(&format_.info) ||
      codec.width != format_.width() || codec.height != format_.height()) {
    return false;
  }
  GstBuffer* acquired = nullptr;
  GstBufferPoolAcquireParams no_wait{};
  no_wait.flags = GST_BUFFER_POOL_ACQUIRE_FLAG_DONTWAIT;
  if (gst_buffer_pool_acquire_buffer(pool_.get(), &acquired, &no_wait) != GST_FLOW_OK) return false;
  BufferPtr buffer(acquired);
  if (!has_fixed_address(acquired)) return false;

  int width = frame.width;
  int height = frame.height;
  int stride_alignments[AV_NUM_DATA_POINTERS];
  avcodec_align_dimensions2(&codec, &width, &height, stride_alignments);
  gsize offset = 0, capacity = 0;
  gst_buffer_get_sizes(acquired, &offset, &capacity);
  const FrameLayout layout(acquired, format_);
  const Planes planes = MappedFrame(acquired, format_, GST_MAP_WRITE).planes();
  for (int i = 0; i < format_.plane_count(); ++i) {
    const Rect needed = format_.area_in_plane({0, 0, width, height}, i);
    const size_t end = i + 1 < format_.plane_count() ? layout.offsets[i + 1] : capacity - offset;
    if ((!still && planes[i].stride != strides_.bytes[i]) ||
        !planes[i].aligned_to(std::max(16, stride_alignments[i])) ||
        planes[i].stride < ptrdiff_t{needed.width} * planes[i].pixel_bytes() ||
        layout.offsets[i] + planes[i].stride * needed.height + kAlignment > end) {
      return false;
    }
  }

  const auto release = [](void* lent, uint8_t*) { gst_buffer_unref(static_cast<GstBuffer*>(lent)); };
  frame.buf[0] = av_buffer_create(planes[0].data, gst_buffer_get_size(acquired), release, acquired, 0);
  if (!frame.buf[0]) return false;
  for (int i = 0; i < format_.plane_count(); ++i) {
    frame.data[i] = planes[i].data;
    frame.linesize[i] = static_cast<int>(planes[i].stride);
  }
  frame.extended_data = frame.data;
  frame.opaque = buffer.release();
  return true;
}

BufferPtr DirectFrames::take(FramePtr& frame) {
  // Cropping at the top or left moves the data off the buffer's start.
  if (!frame->opaque || !frame->buf[0] || av_buffer_get_opaque(frame->buf[0]) != frame->opaque ||
      frame->data[0] != frame->buf[0]->data) {
    return nullptr;
  }
  auto* lent = static_cast<GstBuffer*>(frame->opaque);
  if (lent->pool != pool_.get() || frame->width != format_.width() || frame->height != format_.height() ||
      video_format_of(static_cast<AVPixelFormat>(frame->format)) != GST_VIDEO_INFO_FORMAT(&format_.info)) {
    return nullptr;
  }
  if (av_buffer_get_ref_count(frame->buf[0]) == 1) {
    BufferPtr whole(gst_buffer_ref(lent));
    frame.reset();
    return whole;
  }
  // The decoder still predicts from it. Sharing the memory makes a writer downstream copy it, and holding
  // the frame does the same for the decoder.
  BufferPtr shared(allocated(gst_buffer_copy(lent)));
  static char byte;
  const BufferPtr holder(
      gst_buffer_new_wrapped_full(GST_MEMORY_FLAG_READONLY, &byte, 1, 0, 1, frame.release(),
                                  [](gpointer held) { FramePtr(static_cast<AVFrame*>(held)).reset(); }));
  gst_buffer_add_parent_buffer_meta(shared.get(), holder.get());
  return shared;
}

}  // namespace keen::av
