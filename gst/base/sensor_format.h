// Frames as a camera's sensor gives them: Bayer mosaics, and GenICam's packed samples.
#pragma once

#include <optional>

#include "gst/base/handles.h"
#include "kernels/luma/luma.h"
#include "kernels/unpack/unpack.h"

namespace keen {

inline constexpr const char* kBayerMediaType = "video/x-bayer";
inline constexpr const char* kPackedMediaType = "video/x-genicam";

CapsPtr sensor_caps();

struct SensorFormat {
  /// Nothing for other media types. Throws if such frames cannot be read.
  static std::optional<SensorFormat> of(const GstStructure* caps);

  int width = 0;
  int depth = 8;
  bool big_endian = false;
  Packing packing = Packing::none;
  Mosaic mosaic;

  int row_bytes() const { return packing != Packing::none ? width * depth / 8 : width * ceil_div(depth, 8); }
  /// GStreamer pads the rows of a mosaic to four samples. Cameras do not pad packed ones.
  int stride() const {
    return packing != Packing::none ? row_bytes() : round_up(width, 4) * ceil_div(depth, 8);
  }
};

}  // namespace keen
