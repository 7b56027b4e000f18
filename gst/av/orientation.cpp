#include "gst/av/orientation.h"

#include <libexif/exif-data.h>

#include <cstring>

#include "gst/base/handles.h"

namespace keen::av {
namespace {

const uint8_t* display_matrix_of(const AVStream& stream) {
#if LIBAVFORMAT_VERSION_MAJOR >= 61
  const AVPacketSideData* data = av_packet_side_data_get(
      stream.codecpar->coded_side_data, stream.codecpar->nb_coded_side_data, AV_PKT_DATA_DISPLAYMATRIX);
  return data ? data->data : nullptr;
#else
  return av_stream_get_side_data(&stream, AV_PKT_DATA_DISPLAYMATRIX, nullptr);
#endif
}

}  // namespace

const char* exif_orientation(long value) {
  constexpr const char* kNames[] = {"rotate-0",        "flip-rotate-0", "rotate-180",     "flip-rotate-180",
                                    "flip-rotate-270", "rotate-90",     "flip-rotate-90", "rotate-270"};
  return kNames[value >= 1 && value <= 8 ? value - 1 : 0];
}

const char* orientation_of_png(const AVPacket& packet) {
  // The chunk's length comes before its name. A chance match holds nothing that libexif takes.
  const auto* chunk = static_cast<const uint8_t*>(memmem(packet.data, packet.size, "eXIf", 4));
  if (!chunk || chunk < packet.data + 4) return nullptr;
  std::string bytes("Exif\0\0", 6);
  bytes.append(reinterpret_cast<const char*>(chunk + 4),
               std::min<size_t>(AV_RB32(chunk - 4), packet.data + packet.size - (chunk + 4)));
  const std::unique_ptr<ExifData, FreeWith<exif_data_unref>> exif(
      allocated(exif_data_new_from_data(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size())));
  const ExifEntry* entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (!entry || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return nullptr;
  return exif_orientation(exif_get_short(entry->data, exif_data_get_byte_order(exif.get())));
}

const char* orientation_of(const AVFrame& frame, const AVStream& stream) {
  const AVFrameSideData* own = av_frame_get_side_data(&frame, AV_FRAME_DATA_DISPLAYMATRIX);
  if (const AVDictionaryEntry* tag = own ? nullptr : av_dict_get(frame.metadata, "Orientation", nullptr, 0))
    return exif_orientation(std::strtol(tag->value, nullptr, 10));
  const auto* m = reinterpret_cast<const int32_t*>(own ? own->data : display_matrix_of(stream));
  if (!m) return "rotate-0";
  // The matrix takes (x, y) to (m0 x + m3 y, m1 x + m4 y). The names are those that videoflip undoes.
  if (std::abs(int64_t{m[0]}) >= std::abs(int64_t{m[1]})) {
    return m[0] >= 0 ? (m[4] >= 0 ? "rotate-0" : "flip-rotate-180")
                     : (m[4] >= 0 ? "flip-rotate-0" : "rotate-180");
  }
  return m[1] > 0 ? (m[3] < 0 ? "rotate-90" : "flip-rotate-270")
                  : (m[3] < 0 ? "flip-rotate-90" : "rotate-270");
}

}  // namespace keen::av
