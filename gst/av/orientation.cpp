#include "gst/av/orientation.h"

#include <libexif/exif-data.h>

#include <cstring>

#include "gst/base/handles.h"

namespace keen::av {
namespace {

/// An upright picture's pixel is found by swapping its coordinates, and then counting from the far sides.
struct Orientation {
  const char* name;
  bool swaps, from_right, from_bottom;
};

/// In the order of Exif's values.
constexpr Orientation kOrientations[] = {
    {"rotate-0", false, false, false},       {"flip-rotate-0", false, true, false},
    {"rotate-180", false, true, true},       {"flip-rotate-180", false, false, true},
    {"flip-rotate-270", true, false, false}, {"rotate-90", true, false, true},
    {"flip-rotate-90", true, true, true},    {"rotate-270", true, true, false}};

void turn_component(const AVFrame& from, AVFrame& to, int component, const Orientation& way) {
  const AVPixFmtDescriptor* format = av_pix_fmt_desc_get(static_cast<AVPixelFormat>(from.format));
  const bool is_chroma = component == 1 || component == 2;
  const int shift_x = is_chroma ? format->log2_chroma_w : 0, shift_y = is_chroma ? format->log2_chroma_h : 0;
  const int width = AV_CEIL_RSHIFT(from.width, shift_x), height = AV_CEIL_RSHIFT(from.height, shift_y);
  std::vector<uint16_t> samples(static_cast<size_t>(width) * height), row(AV_CEIL_RSHIFT(to.width, shift_x));
  for (int y = 0; y < height; ++y)
    av_read_image_line(&samples[static_cast<size_t>(y) * width], const_cast<const uint8_t**>(from.data),
                       from.linesize, format, 0, y, component, width, 0);
  for (int y = 0; y < AV_CEIL_RSHIFT(to.height, shift_y); ++y) {
    for (int x = 0; x < std::ssize(row); ++x) {
      const int u = way.swaps ? y << shift_y : x << shift_x, v = way.swaps ? x << shift_x : y << shift_y;
      row[x] = samples[static_cast<size_t>((way.from_bottom ? from.height - 1 - v : v) >> shift_y) * width +
                       ((way.from_right ? from.width - 1 - u : u) >> shift_x)];
    }
    av_write_image_line(row.data(), to.data, to.linesize, format, 0, y, component,
                        static_cast<int>(row.size()));
  }
}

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
  return kOrientations[value >= 1 && value <= 8 ? value - 1 : 0].name;
}

FramePtr upright_copy(const AVFrame& frame, std::string_view orientation) {
  const Orientation& way = *std::ranges::find(kOrientations, orientation, &Orientation::name);
  const AVPixFmtDescriptor* format = av_pix_fmt_desc_get(static_cast<AVPixelFormat>(frame.format));
  // Turning would change a mosaic's pattern.
  if (&way == kOrientations || (format->flags & AV_PIX_FMT_FLAG_BAYER) != 0) return nullptr;
  FramePtr turned(allocated(av_frame_alloc()));
  turned->format = frame.format;
  turned->width = way.swaps ? frame.height : frame.width;
  turned->height = way.swaps ? frame.width : frame.height;
  if (av_frame_get_buffer(turned.get(), 0) < 0 || av_frame_copy_props(turned.get(), &frame) < 0)
    throw std::bad_alloc();
  if (way.swaps && frame.sample_aspect_ratio.num > 0)
    turned->sample_aspect_ratio = av_inv_q(frame.sample_aspect_ratio);
  // Writing a line only sets bits.
  for (const AVBufferRef* memory : turned->buf) {
    if (memory) std::memset(memory->data, 0, memory->size);
  }
  if ((format->flags & AV_PIX_FMT_FLAG_PAL) != 0) std::memcpy(turned->data[1], frame.data[1], AVPALETTE_SIZE);
  for (int component = 0; component < format->nb_components; ++component)
    turn_component(frame, *turned, component, way);
  return turned;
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
