// Samples that 16 bits cannot hold as they are: floats, and integers of 32 bits.
#pragma once

#include <vector>

#include "gst/av/reader.h"

namespace keen::av {

struct WideImage {
  int width = 0, height = 0;
  int channels = 0;            ///< grey, grey and alpha, RGB or RGBA
  double white = 1;            ///< 1 for floats, 65535 for integers
  std::vector<float> samples;  ///< interleaved, with no padding
};

bool has_floats(const AVFrame& frame);
WideImage floats_of(const AVFrame& frame);

/// Sets the frame to one of 16 bits, in which 0 to `white` fills the scale. If samples lie outside that, the
/// range is widened to take them in, and a warning that names `source` says so.
void map_to_levels(const WideImage& image, const std::string& source, Decoded& result);

/// Grey, grey and alpha, RGB or RGBA, interleaved.
AVPixelFormat packed_format(int channels, int sample_bytes);

}  // namespace keen::av
