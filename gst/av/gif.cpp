#include "gst/av/gif.h"

namespace keen::av {
namespace {

constexpr int kExtension = 0x21, kImage = 0x2C;
constexpr int kScreenFlagsAt = 10, kImageRectangleBytes = 8;

int palette_bytes(int flags) { return flags & 0x80 ? 3 * (2 << (flags & 7)) : 0; }

}  // namespace

std::optional<int64_t> cut_of_gif(AVIOContext* bytes) {
  int64_t whole_end = 0;
  avio_seek(bytes, kScreenFlagsAt, SEEK_SET);
  avio_skip(bytes, 2 + palette_bytes(avio_r8(bytes)));
  // Past the end every byte reads as 0.
  for (int label = avio_r8(bytes); label == kExtension || label == kImage; label = avio_r8(bytes)) {
    if (label == kImage) {
      avio_skip(bytes, kImageRectangleBytes);
      avio_skip(bytes, palette_bytes(avio_r8(bytes)));
    }
    avio_r8(bytes);  // the extension's kind, or the image's code size
    while (const int size = avio_r8(bytes)) avio_skip(bytes, size);
    if (label == kImage && !avio_feof(bytes)) whole_end = avio_tell(bytes);
  }
  const bool is_cut = avio_feof(bytes) != 0;
  avio_seek(bytes, 0, SEEK_SET);
  return is_cut ? std::optional(whole_end) : std::nullopt;
}

}  // namespace keen::av
