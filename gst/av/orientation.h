// Which way up a picture is, as GStreamer's image-orientation tag says it.
#pragma once

#include "gst/av/av.h"

namespace keen::av {

/// From the frame's own matrix, its Exif data or its stream's matrix.
const char* orientation_of(const AVFrame& frame, const AVStream& stream);
/// From the Exif chunk of a PNG file, which FFmpeg skips. Null if there is none.
const char* orientation_of_png(const AVPacket& packet);
/// From the value of the tag in Exif and TIFF.
const char* exif_orientation(long value);

/// A new frame that shows the picture as a viewer does. Null if it is upright already.
FramePtr upright_copy(const AVFrame& frame, std::string_view orientation);

}  // namespace keen::av
