#pragma once

#include "gst/av/av.h"

namespace keen::av {

/// Why a still cannot be read whole, in the cases that FFmpeg does not report; or null. Some of its decoders
/// fill in what is missing, and its TIFF decoder stops at the first page.
const char* unseen_fault(AVCodecID codec, const AVPacket& packet);

}  // namespace keen::av
