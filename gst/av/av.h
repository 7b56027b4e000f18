// FFmpeg's headers, and owning pointers to its things.
#pragma once

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/cpu.h>
#include <libavutil/display.h>
#include <libavutil/imgutils.h>
#include <libavutil/intreadwrite.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>
}

#include <memory>
#include <new>
#include <string>

namespace keen::av {

template <auto kFree>
struct FreeByAddress {
  template <class T>
  void operator()(T* pointer) const {
    kFree(&pointer);
  }
};

using FramePtr = std::unique_ptr<AVFrame, FreeByAddress<av_frame_free>>;
using PacketPtr = std::unique_ptr<AVPacket, FreeByAddress<av_packet_free>>;
using CodecPtr = std::unique_ptr<AVCodecContext, FreeByAddress<avcodec_free_context>>;
using InputPtr = std::unique_ptr<AVFormatContext, FreeByAddress<avformat_close_input>>;

template <class T>
T* allocated(T* pointer) {
  if (!pointer) throw std::bad_alloc();
  return pointer;
}

FramePtr new_frame(AVPixelFormat format, int width, int height);
/// Throws an error that names the file, the size and the limits, if a frame of that size cannot be had.
void check_picture_size(const std::string& name, int64_t width, int64_t height);

inline std::string describe(int status) {
  char text[AV_ERROR_MAX_STRING_SIZE] = {};
  av_strerror(status, text, sizeof text);
  return text;
}

}  // namespace keen::av
