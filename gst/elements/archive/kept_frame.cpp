#include "gst/elements/archive/kept_frame.h"

#include <png.h>
#include <zlib.h>

#include "common/error.h"
#include "gst/base/mapped_frame.h"

namespace keen {

KeptFrame::KeptFrame(GstBuffer* frame, const VideoFormat& format) : format_(format) {
  const MappedFrame mapped(frame, format, GST_MAP_READ);
  for (int i = 0; i < format.plane_count(); ++i) {
    const Plane& from = mapped.planes()[i];
    planes_[i] = images_.emplace_back(from.width, from.height, from.channels, from.bits).plane();
    Executor::reference().copy(from, planes_[i]);
  }
}

int KeptFrame::bits() const {
  return format_.sensor ? format_.sensor->depth : static_cast<int>(format_.info.finfo->depth[0]);
}

std::string KeptFrame::encode() const { return GST_VIDEO_INFO_IS_YUV(&format_.info) ? y4m() : png(); }

/// The components lie in one plane, and their samples are interleaved.
void KeptFrame::append_row(std::string& bytes, int first_component, int components, int y,
                           bool big_endian) const {
  const Plane plane = format_.component_in(planes_, first_component);
  const UnpackJob packed{format_.sensor ? format_.sensor->packing : Packing::none, plane};
  const int width = packed.packing == Packing::none ? plane.width : format_.width(), shift = format_.shift();
  const size_t size = bits() > 8 ? 2 : 1, step = size * components, start = bytes.size();
  const bool swaps = format_.big_endian();
  bytes.resize(start + width * step);
  for (int i = 0; i < components; ++i) {
    const int channel = format_.channel_of(first_component + i);
    char* out = &bytes[start + i * size];
    for (int x = 0; x < width; ++x, out += step) {
      const int stored = packed.packing == Packing::none ? plane.sample(x, y, channel) : packed.sample(x, y);
      const int value = (swaps ? GUINT16_SWAP_LE_BE(stored) : stored) >> shift;
      out[size == 2 && !big_endian ? 1 : 0] = static_cast<char>(value >> 8);
      out[size == 2 && big_endian ? 1 : 0] = static_cast<char>(value);
    }
  }
}

std::string KeptFrame::png() const {
  struct Writer {
    png_structp png = png_create_write_struct(
        PNG_LIBPNG_VER_STRING, nullptr,
        [](png_structp, const char* cause) { throw Error(Fault::write, cause); }, nullptr);
    png_infop info = png_create_info_struct(png);
    ~Writer() { png_destroy_write_struct(&png, &info); }
  } writer;
  if (!writer.info) throw std::bad_alloc();
  std::string file, row;
  png_set_write_fn(
      writer.png, &file,
      [](png_structp png, png_bytep bytes, size_t size) {
        static_cast<std::string*>(png_get_io_ptr(png))->append(reinterpret_cast<char*>(bytes), size);
      },
      [](png_structp) {});
  const auto components = static_cast<int>(format_.info.finfo->n_components);
  png_set_IHDR(writer.png, writer.info, format_.width(), format_.height(), bits() > 8 ? 16 : 8,
               components == 1   ? PNG_COLOR_TYPE_GRAY
               : components == 3 ? PNG_COLOR_TYPE_RGB
                                 : PNG_COLOR_TYPE_RGBA,
               PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  // A camera's noise leaves no repeats to find, so this is as small as the slow ways.
  png_set_filter(writer.png, 0, PNG_FILTER_SUB);
  png_set_compression_strategy(writer.png, Z_RLE);
  if (format_.sensor && format_.sensor->mosaic.present) {
    std::string key = "keen-bayer", order = format_.sensor->bayer_name();
    const png_text text{PNG_TEXT_COMPRESSION_NONE, key.data(), order.data()};
    png_set_text(writer.png, writer.info, &text, 1);
  }
  png_write_info(writer.png, writer.info);
  for (int y = 0; y < format_.height(); ++y, row.clear()) {
    append_row(row, 0, components, y, true);
    png_write_row(writer.png, reinterpret_cast<png_const_bytep>(row.data()));
  }
  png_write_end(writer.png, nullptr);
  return file;
}

std::string KeptFrame::y4m() const {
  const char* sampling = format_.halvings_y(1) > 0 ? "420" : format_.halvings_x(1) > 0 ? "422" : "444";
  const bool is_full = format_.info.colorimetry.range == GST_VIDEO_COLOR_RANGE_0_255;
  std::string file = text_of("YUV4MPEG2 W", format_.width(), " H", format_.height(), " F25:1 Ip A1:1 C",
                             sampling, bits() > 8 ? text_of("p", bits()) : "",
                             " XCOLORRANGE=", is_full ? "FULL" : "LIMITED", "\nFRAME\n");
  for (int component = 0; component < 3; ++component) {
    for (int y = 0; y < format_.component_in(planes_, component).height; ++y)
      append_row(file, component, 1, y, false);
  }
  return file;
}

}  // namespace keen
