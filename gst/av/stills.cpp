#include "gst/av/stills.h"

#include <string_view>

namespace keen::av {
namespace {

using namespace std::string_view_literals;

/// 0 past the end.
uint64_t number_at(std::string_view bytes, uint64_t at, size_t size, bool big_endian = false) {
  uint64_t value = 0;
  for (size_t i = 0; i < size && at < bytes.size() && at + size <= bytes.size(); ++i)
    value = value << 8 | static_cast<uint8_t>(bytes[at + (big_endian ? i : size - 1 - i)]);
  return value;
}

/// Steps over the segments before the first scan, as one of them may hold a thumbnail with an end of its own.
bool jpeg_has_end(std::string_view bytes) {
  if (!bytes.starts_with("\xFF\xD8")) return true;  // other data may follow a picture
  size_t at = 2;
  while (at + 4 < bytes.size() && bytes[at] == '\xFF' && bytes[at + 1] != '\xDA')
    at += bytes[at + 1] == '\xFF' ? 1 : 2 + number_at(bytes, at + 2, 2, true);
  return bytes.find("\xFF\xD9", at) != std::string_view::npos;
}

/// After the header's attributes come the offsets of the blocks, which end where the first block starts.
bool exr_has_all_blocks(std::string_view bytes) {
  constexpr uint64_t kTiled = 0x200, kDeepOrSeveralParts = 0x1800;
  const uint64_t flags = number_at(bytes, 4, 4);
  if (flags & kDeepOrSeveralParts) return true;
  const auto after_text = [&](uint64_t at) { return std::min(bytes.find('\0', at), bytes.size()) + 1; };
  uint64_t at = 8;
  while (at < bytes.size() && bytes[at] != '\0') {
    at = after_text(after_text(at));
    at += 4 + number_at(bytes, at, 4);
  }
  if (++at + 8 > bytes.size()) return false;
  for (uint64_t first_block = bytes.size(); at + 8 <= first_block; at += 8) {
    const uint64_t block = number_at(bytes, at, 8), length_at = block + (flags & kTiled ? 16 : 4);
    if (block > bytes.size() || length_at + 4 + number_at(bytes, length_at, 4) > bytes.size()) return false;
    first_block = std::min(first_block, block);
  }
  return true;
}

bool tiff_has_more_pages(std::string_view bytes) {
  const auto number = [&](uint64_t at, size_t size) {
    return number_at(bytes, at, size, bytes.starts_with('M'));
  };
  const uint64_t directory = number(4, 4);
  return number(2, 2) == 42 && number(directory + 2 + 12 * number(directory, 2), 4) != 0;
}

}  // namespace

const char* unseen_fault(AVCodecID codec, const AVPacket& packet) {
  const std::string_view bytes(reinterpret_cast<const char*>(packet.data), packet.size);
  if (codec == AV_CODEC_ID_TIFF && tiff_has_more_pages(bytes))
    return "it has several pages; save each as a file";
  const bool cut = ((codec == AV_CODEC_ID_MJPEG || codec == AV_CODEC_ID_JPEGLS) && !jpeg_has_end(bytes)) ||
                   (codec == AV_CODEC_ID_EXR && !exr_has_all_blocks(bytes)) ||
                   (codec == AV_CODEC_ID_QOI && !bytes.ends_with("\0\0\0\0\0\0\0\1"sv));
  return cut ? "it is cut short" : nullptr;
}

}  // namespace keen::av
