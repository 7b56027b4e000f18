// Copies a decoded frame out, converting it where FFmpeg and downstream have no format in common.
#pragma once

#include "gst/av/pixels.h"

namespace keen::av {

class Converter {
 public:
  void convert(const AVFrame& frame, const DecodedPicture& picture, const VideoFormat& format,
               const Planes& target);

 private:
  void prepare_scaler(const DecodedPicture& picture, const VideoFormat& format);

  std::pair<DecodedPicture, AVPixelFormat> prepared_for_;
  std::unique_ptr<SwsContext, FreeWith<sws_freeContext>> scaler_;
  FramePtr padded_;
};

}  // namespace keen::av
