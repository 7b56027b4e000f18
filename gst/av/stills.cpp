#include "gst/av/stills.h"

#include <algorithm>
#include <span>
#include <string_view>

namespace keen::av {
namespace {

/// As a float of any size this is a NaN that no arithmetic gives.
constexpr uint32_t kUnwritten = 0xFFA5FFA5;

std::span<uint32_t> words_of_row(const AVFrame& frame, int y) {
  const int bytes = av_image_get_linesize(static_cast<AVPixelFormat>(frame.format), frame.width, 0);
  return {reinterpret_cast<uint32_t*>(frame.data[0] + ptrdiff_t{y} * frame.linesize[0]),
          bytes / sizeof(uint32_t)};
}

/// Steps over the segments before the first scan, as one may hold a thumbnail with an end marker of its own.
size_t first_scan_of(std::string_view jpeg) {
  size_t at = 2;
  while (at + 4 < jpeg.size() && jpeg[at] == '\xFF' && jpeg[at + 1] != '\xDA')
    at += jpeg[at + 1] == '\xFF' ? 1 : 2 + AV_RB16(&jpeg[at + 2]);
  return at;
}

}  // namespace

bool lacks_end_marker(AVCodecID codec, const AVPacket& packet) {
  using namespace std::string_view_literals;
  const std::string_view bytes(reinterpret_cast<const char*>(packet.data), packet.size);
  if (codec == AV_CODEC_ID_QOI) return !bytes.ends_with("\0\0\0\0\0\0\0\1"sv);
  return (codec == AV_CODEC_ID_MJPEG || codec == AV_CODEC_ID_JPEGLS) && bytes.starts_with("\xFF\xD8") &&
         bytes.find("\xFF\xD9", first_scan_of(bytes)) == std::string_view::npos;
}

void mark_as_unwritten(AVFrame& frame) {
  for (int y = 0; y < frame.height; ++y) std::ranges::fill(words_of_row(frame, y), kUnwritten);
}

bool has_unwritten_part(const AVFrame& frame) {
  for (int y = 0; y < frame.height; ++y) {
    if (std::ranges::count(words_of_row(frame, y), kUnwritten) > 0) return true;
  }
  return false;
}

void turn_upright(AVCodecID codec, AVFrame& frame) {
  if (LIBAVCODEC_VERSION_MAJOR >= 60 || (codec != AV_CODEC_ID_PFM && codec != AV_CODEC_ID_PHM)) return;
  for (int i = 0; frame.data[i]; ++i) {
    frame.data[i] += ptrdiff_t{frame.height - 1} * frame.linesize[i];
    frame.linesize[i] = -frame.linesize[i];
  }
}

}  // namespace keen::av
