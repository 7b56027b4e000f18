// What some of FFmpeg's decoders of stills leave undone.
#pragma once

#include "gst/av/av.h"

namespace keen::av {

/// For the formats whose decoders fill in the missing part of a picture without a word.
bool lacks_end_marker(AVCodecID codec, const AVPacket& packet);

/// The EXR decoder skips the blocks that it cannot read. Marking a frame before it is decoded shows them.
void mark_as_unwritten(AVFrame& frame);
bool has_unwritten_part(const AVFrame& frame);

/// Before FFmpeg 6, PFM comes out bottom row first.
void turn_upright(AVCodecID codec, AVFrame& frame);

}  // namespace keen::av
