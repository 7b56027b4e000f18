#include "gst/av/av.h"

#include "common/error.h"
#include "common/geometry.h"

namespace keen::av {

FramePtr new_frame(AVPixelFormat format, int width, int height) {
  FramePtr frame(allocated(av_frame_alloc()));
  frame->format = format;
  frame->width = width;
  frame->height = height;
  if (av_frame_get_buffer(frame.get(), 0) < 0) throw std::bad_alloc();
  return frame;
}

void check_picture_size(const std::string& name, int64_t width, int64_t height) {
  // FFmpeg counts the bytes of a frame in an int, at 8 a pixel and with a margin.
  if (std::max(width, height) <= kMaxSide && av_image_check_size(width, height, 0, nullptr) >= 0) return;
  throw Error(Fault::format, "\"", name, "\" is ", width, "x", height, "; keensrc reads 1 to ", kMaxSide,
              " pixels a side, and up to about 2^28 in all, such as 16255x16255");
}

}  // namespace keen::av
