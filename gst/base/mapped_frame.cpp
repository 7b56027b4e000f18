#include "gst/base/mapped_frame.h"

#include "common/error.h"

namespace keen {

FrameLayout::FrameLayout(GstBuffer* buffer, const VideoFormat& format) {
  const GstVideoMeta* meta = gst_buffer_get_video_meta(buffer);
  if (meta &&
      (meta->format != GST_VIDEO_INFO_FORMAT(&format.info) ||
       static_cast<int>(meta->width) < format.width() || static_cast<int>(meta->height) < format.height())) {
    throw Error(Fault::format, "a buffer says that it holds ", meta->width, "x", meta->height, " ",
                gst_video_format_to_string(meta->format), ", which is not what the caps say");
  }
  if (const GstVideoCropMeta* crop = gst_buffer_get_video_crop_meta(buffer);
      crop && (crop->x > 0 || crop->y > 0) && meta &&
      (static_cast<int>(meta->width) > format.width() || static_cast<int>(meta->height) > format.height())) {
    throw Error(Fault::format,
                "a buffer is cropped by a GstVideoCropMeta, which was not offered; crop its pixels");
  }
  const auto size = static_cast<ptrdiff_t>(gst_buffer_get_size(buffer));
  if (!meta && size < static_cast<ptrdiff_t>(format.info.size)) {
    throw Error(Fault::format, "a buffer of ", size, " bytes is smaller than the ", format.info.size,
                " that the caps need");
  }
  // Nothing tells padded rows from data at the end, and a wrong guess would shear the picture.
  if (!meta && format.sensor && size >= static_cast<ptrdiff_t>(format.info.size) + format.height()) {
    throw Error(Fault::format, "a buffer of ", size, " bytes is larger than the ", format.info.size,
                " that the caps need; if its rows are padded, give their stride in the caps");
  }
  for (int i = 0; i < format.plane_count(); ++i) {
    Plane& plane = shapes[i] = format.shape(i);
    offsets[i] = meta ? meta->offset[i] : format.info.offset[i];
    if (meta) plane.stride = meta->stride[i];
    const auto first = static_cast<ptrdiff_t>(std::min<size_t>(offsets[i], size));
    const ptrdiff_t last = first + plane.stride * (plane.height - 1);
    if (std::abs(plane.stride) < plane.row_bytes() || last < 0 ||
        std::max(first, last) + plane.row_bytes() > size) {
      throw Error(Fault::format, "a buffer of ", size, " bytes cannot hold plane ", i, ", with offset ",
                  offsets[i], " and stride ", plane.stride);
    }
  }
}

Planes FrameLayout::at(uint8_t* base) const {
  Planes planes = shapes;
  for (int i = 0; i < kMaxPlanes; ++i) planes[i].data = base + offsets[i];
  return planes;
}

MappedFrame::MappedFrame(GstBuffer* buffer, const VideoFormat& format, int flags)
    : planes_(FrameLayout(buffer, format).shapes) {
  if (!gst_video_frame_map(&frame_, &format.info, buffer,
                           static_cast<GstMapFlags>(flags | GST_VIDEO_FRAME_MAP_FLAG_NO_REF))) {
    throw Error(Fault::read, "a frame's memory could not be mapped; GST_DEBUG=keen:1 may say why");
  }
  for (int i = 0; i < format.plane_count(); ++i) {
    Plane& plane = planes_[i];
    plane.data = static_cast<uint8_t*>(frame_.data[i]);
    plane.stride = frame_.info.stride[i];
    // A video meta maps only the memory that a plane starts in.
    const GstMapInfo& map = frame_.map[frame_.meta ? i : 0];
    const uint8_t* last = plane.row(plane.height - 1);
    if (map.data && (last < map.data || last + plane.row_bytes() > map.data + map.size)) {
      gst_video_frame_unmap(&frame_);
      throw Error(Fault::format, "plane ", i, " of a buffer runs past the end of its memory");
    }
  }
}

}  // namespace keen
