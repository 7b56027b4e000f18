#include "gst/av/gif.h"

namespace keen::av {
namespace {

constexpr int kExtension = 0x21, kImage = 0x2C;
constexpr int kScreenFlagsAt = 10, kImageRectangleBytes = 8;

int palette_bytes(int flags) { return flags & 0x80 ? 3 * (2 << (flags & 7)) : 0; }

}  // namespace

bool gif_lacks_trailer(AVIOContext* bytes) {
  if (!bytes || avio_seek(bytes, kScreenFlagsAt, SEEK_SET) < 0) return false;
  avio_skip(bytes, 2 + palette_bytes(avio_r8(bytes)));
  // Past the end every byte reads as 0.
  for (int label = avio_r8(bytes); label == kExtension || label == kImage; label = avio_r8(bytes)) {
    if (label == kImage) {
      avio_skip(bytes, kImageRectangleBytes);
      avio_skip(bytes, palette_bytes(avio_r8(bytes)));
    }
    avio_r8(bytes);  // the extension's kind, or the image's code size
    while (const int size = avio_r8(bytes)) avio_skip(bytes, size);
  }
  return avio_feof(bytes) != 0;
}

}  // namespace keen::av
