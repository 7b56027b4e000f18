// Frames as a camera's sensor gives them: Bayer mosaics, and GenICam's pixel formats.
#pragma once

#include <gst/video/video.h>

#include <optional>

#include "gst/base/handles.h"
#include "kernels/luma/luma.h"
#include "kernels/unpack/unpack.h"

namespace keen {

inline constexpr const char* kBayerMediaType = "video/x-bayer";
inline constexpr const char* kGenicamMediaType = "video/x-genicam";

CapsPtr sensor_caps();

struct SensorFormat {
  /// Nothing for other media types. Throws if such frames cannot be read.
  static std::optional<SensorFormat> of(const GstStructure* caps);

  int depth = 8;
  /// What the bytes of a row are taken for.
  GstVideoFormat layout = GST_VIDEO_FORMAT_GRAY8;
  Packing packing = Packing::none;
  Mosaic mosaic;
  int width = 0, stride = 0;

  int row_bytes() const;
  /// Of a mosaic, its `format` in GStreamer's caps, with the low byte first.
  std::string bayer_name() const;
};

}  // namespace keen
