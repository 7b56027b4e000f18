#pragma once

#include "gst/av/av.h"

namespace keen::av {

/// GStreamer's image-orientation tag for a frame, from its own matrix or its stream's.
const char* orientation_of(const AVFrame& frame, const AVStream& stream);

}  // namespace keen::av
