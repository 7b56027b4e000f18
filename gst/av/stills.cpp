#include "gst/av/stills.h"

#include <string_view>

namespace keen::av {
namespace {

/// Steps over the segments before the first scan, as one of them may hold a thumbnail with an end of its own.
bool jpeg_has_end(std::string_view bytes) {
  const auto byte = [&](size_t at) -> size_t { return static_cast<uint8_t>(bytes[at]); };
  size_t at = 2;
  while (at + 4 < bytes.size() && byte(at) == 0xFF && byte(at + 1) != 0xDA) {
    at += byte(at + 1) == 0xFF ? 1 : 2 + (byte(at + 2) << 8 | byte(at + 3));
  }
  return bytes.find("\xFF\xD9", at) != std::string_view::npos;
}

}  // namespace

const char* unseen_fault(AVCodecID codec, const AVPacket& packet) {
  const std::string_view bytes(reinterpret_cast<const char*>(packet.data), packet.size);
  if (codec == AV_CODEC_ID_MJPEG) {
    if (!jpeg_has_end(bytes)) return "it is cut short";
  }
  if (codec == AV_CODEC_ID_TIFF) {
    const auto number = [&](size_t at, size_t size) {
      size_t value = 0;
      for (size_t i = 0; i < size && at + size <= bytes.size(); ++i) {
        value = value << 8 | packet.data[at + (bytes[0] == 'M' ? i : size - 1 - i)];
      }
      return value;
    };
    const size_t directory = number(4, 4);
    if (number(2, 2) == 42 && number(directory + 2 + 12 * number(directory, 2), 4) != 0)
      return "it has several pages; save each as a file";
  }
  return nullptr;
}

}  // namespace keen::av
