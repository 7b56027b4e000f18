#include "gst/base/formats.h"

#include "common/error.h"

namespace keen {

CapsPtr video_caps(Formats formats, Memories memories) {
  std::string list = "GRAY8, GRAY16_LE";
  if (formats != Formats::grey) {
    list +=
        ", GRAY16_BE, I420, YV12, NV12, Y42B, Y444, P010_10LE, I420_10LE, I422_10LE, Y444_10LE, Y444_16LE, "
        "RGB, BGR, RGBx, BGRx, xRGB, xBGR, RGBA, BGRA, ARGB, ABGR, RGBA64_LE, YUY2, UYVY";
  }
  const std::string fields = text_of(", format={", list, "}, width=[1,", kMaxSide, "], height=[1,", kMaxSide,
                                     "], framerate=[0/1,2147483647/1]");
  std::string caps = "video/x-raw" + fields;
  if (kHaveCuda && memories == Memories::host_and_cuda)
    caps += text_of("; video/x-raw(", kCudaMemoryFeature, ")", fields);
  return CapsPtr(gst_caps_from_string(caps.c_str()));
}

CapsPtr any_frame_caps() {
  return CapsPtr(gst_caps_from_string(text_of("video/x-raw; video/x-raw(ANY); ", kBayerMediaType, "; ",
                                              kGenicamMediaType, "; ", kSliceMediaType)
                                          .c_str()));
}

VideoFormat VideoFormat::of(const GstCaps* caps) {
  int width = 0;
  int height = 0;
  gst_structure_get(gst_caps_get_structure(caps, 0), "width", G_TYPE_INT, &width, "height", G_TYPE_INT,
                    &height, nullptr);
  check_frame_size(width, height);
  VideoFormat format;
  const GstStructure* fields = gst_caps_get_structure(caps, 0);
  format.floats = gst_structure_has_name(fields, kSliceMediaType);
  const std::optional<SensorFormat> sensor = format.sensor = SensorFormat::of(fields);
  const auto stand_in = [&](GstVideoFormat layout, int columns) {
    const bool fits = gst_video_info_set_format(&format.info, layout, columns, height);
    gst_structure_get_fraction(fields, "framerate", &format.info.fps_n, &format.info.fps_d);
    return fits;
  };
  const bool laid_out =
      format.floats ? stand_in(GST_VIDEO_FORMAT_RGBA, width)
      : !sensor     ? gst_video_info_from_caps(&format.info, caps)
                : stand_in(sensor->layout, sensor->packing == Packing::none ? width : sensor->row_bytes());
  if (!laid_out) throw Error(Fault::format, "GStreamer cannot lay out frames of ", caps_text(caps));
  if (sensor) {
    format.info.colorimetry.range = GST_VIDEO_COLOR_RANGE_0_255;
    format.info.stride[0] = sensor->stride;
    format.info.size = static_cast<gsize>(sensor->stride) * height;
  }
  format.cuda_memory = gst_caps_features_contains(gst_caps_get_features(caps, 0), kCudaMemoryFeature);
  return format;
}

CapsPtr VideoFormat::pool_caps() const {
  CapsPtr caps(gst_video_info_to_caps(&info));
  if (cuda_memory)
    gst_caps_set_features_simple(caps.get(), gst_caps_features_from_string(kCudaMemoryFeature));
  return caps;
}

void check_frame_size(int width, int height) {
  if (width > kMaxSide || height > kMaxSide || int64_t{width} * height > kMaxPixels) {
    throw Error(Fault::format, "a frame of ", width, "x", height, " is past the limit of ", kMaxSide,
                " a side and 2^30 pixels");
  }
}

// Plane n is shaped like component n in every format here: YV12 only swaps two planes of one shape.
Plane VideoFormat::shape(int plane) const {
  Plane shape{nullptr, info.stride[plane], GST_VIDEO_INFO_COMP_WIDTH(&info, plane),
              GST_VIDEO_INFO_COMP_HEIGHT(&info, plane)};
  shape.bits = static_cast<int>(info.finfo->depth[0]) + shift();
  shape.channels = info.finfo->pixel_stride[plane] / shape.sample_bytes();
  if (is_packed_yuv())
    shape.width = round_up(shape.width, 2);  // the last pixel has both colour differences too
  return shape;
}

Plane VideoFormat::component_in(const Planes& planes, int component) const {
  Plane plane = planes[GST_VIDEO_INFO_COMP_PLANE(&info, component)];
  plane.width = GST_VIDEO_INFO_COMP_WIDTH(&info, component);
  plane.channels = GST_VIDEO_INFO_COMP_PSTRIDE(&info, component) / plane.sample_bytes();
  return plane;
}

Rect VideoFormat::area_in_plane(const Rect& area, int plane) const {
  const int x = area.x >> halvings_x(plane);
  const int y = area.y >> halvings_y(plane);
  return {x, y, ceil_div(area.right(), 1 << halvings_x(plane)) - x,
          ceil_div(area.bottom(), 1 << halvings_y(plane)) - y};
}

}  // namespace keen
