// FFmpeg's pixel formats and colours in GStreamer's terms.
#pragma once

#include "gst/av/av.h"
#include "gst/base/formats.h"

namespace keen::av {

/// The format with the same layout, or GST_VIDEO_FORMAT_UNKNOWN.
GstVideoFormat video_format_of(AVPixelFormat format);
/// Of a format that `output_caps` lists.
AVPixelFormat pixel_format_of(GstVideoFormat format);
bool is_yuv(AVPixelFormat format);
/// GStreamer's buffer flags for the frame's fields; none if it is progressive.
guint field_flags(const AVFrame& frame);

CapsPtr output_caps();

/// What the caps of a frame depend on.
struct DecodedPicture {
  static DecodedPicture of(const AVFrame& frame, AVRational rate);

  AVPixelFormat format = AV_PIX_FMT_NONE;
  int width = 0, height = 0;
  bool grey_palette = false, palette_alpha = false, full_range = false;
  bool interlaced = false;
  int matrix = 0, transfer = 0, primaries = 0, chroma_location = 0;
  std::pair<int, int> aspect, rate;

  bool operator==(const DecodedPicture&) const = default;
};

/// Sets what the picture says of its colours, and leaves the rest at the format's defaults.
void describe_colour(const DecodedPicture& picture, GstVideoInfo& info);

/// The allowed caps that lose least; null if none has the picture's size and rate.
CapsPtr caps_for(const DecodedPicture& picture, GstCaps* allowed);

}  // namespace keen::av
