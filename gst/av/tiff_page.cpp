#include "gst/av/tiff_page.h"

#include <cstring>

#include "common/error.h"
#include "common/half.h"
#include "gst/av/levels.h"

namespace keen::av {
namespace {

struct PageLayout {
  int width, height, channels, bits, sample_format, photometric;
  bool planar;
};

/// Samples that lie side by side in the file: a row of a strip or a tile, of one plane or of all.
struct SampleRun {
  const uint8_t* bytes;
  int count;
  int y;
  size_t first;  ///< where it starts in that row of the picture, counted in samples
  int step;      ///< and how far apart its samples lie there
};

void for_each_run(TiffFile& file, const PageLayout& page, const std::function<void(const SampleRun&)>& body) {
  TIFF* tiff = file.get();
  const bool tiled = TIFFIsTiled(tiff);
  const int64_t block_width = tiled ? file.field<uint32_t>(TIFFTAG_TILEWIDTH) : page.width;
  const int64_t block_height =
      tiled ? file.field<uint32_t>(TIFFTAG_TILELENGTH)
            : std::min<int64_t>(file.field<uint32_t>(TIFFTAG_ROWSPERSTRIP), page.height);
  if (std::min(block_width, block_height) < 1 || std::max(block_width, block_height) > kMaxSide ||
      block_width * block_height > kMaxPixels)
    file.refuse(text_of("its tiles or strips of ", block_width, "x", block_height, " are past the limits"));
  const int interleaved = page.planar ? 1 : page.channels;
  const int64_t stride = (block_width * interleaved * page.bits + 7) / 8;
  // The spare bytes let a packed sample be read as part of a whole word.
  const auto block = std::make_unique_for_overwrite<uint8_t[]>(stride * block_height + sizeof(uint32_t));
  for (int plane = 0; plane < page.channels; plane += interleaved) {
    for (int top = 0; top < page.height; top += static_cast<int>(block_height)) {
      for (int left = 0; left < page.width; left += static_cast<int>(block_width)) {
        const int64_t rows = std::min<int64_t>(block_height, page.height - top);
        const tmsize_t got = tiled ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, left, top, 0, plane),
                                                         block.get(), stride * block_height)
                                   : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane),
                                                          block.get(), stride * rows);
        file.check(got >= stride * rows);
        const int count = static_cast<int>(std::min<int64_t>(block_width, page.width - left)) * interleaved;
        for (int y = 0; y < rows; ++y) {
          body({&block[y * stride], count, top + y, static_cast<size_t>(left) * page.channels + plane,
                page.channels / interleaved});
        }
      }
    }
  }
}

template <class T>
T sample_at(const SampleRun& run, int index) {
  T sample;
  std::memcpy(&sample, run.bytes + index * sizeof sample, sizeof sample);
  return sample;
}

/// libtiff puts whole words in the host's order. Packed samples start at the high bit.
unsigned bits_at(const SampleRun& run, int index, int bits) {
  if (bits == 16) return sample_at<uint16_t>(run, index);
  const int bit = index * bits;
  return AV_RB32(run.bytes + bit / 8) << (bit % 8) >> (32 - bits);
}

template <class Level>
FramePtr read_integers(TiffFile& file, const PageLayout& page) {
  constexpr int kBits = 8 * sizeof(Level);
  const bool indexed = page.photometric == PHOTOMETRIC_PALETTE;
  const unsigned sign = page.sample_format == SAMPLEFORMAT_INT && !indexed ? 1U << (page.bits - 1) : 0;
  // Repeating the bits keeps white white, and a right shift gives the samples back.
  uint32_t repeat = 1;
  int surplus = page.bits - kBits;
  for (; !indexed && surplus < 0; surplus += page.bits) repeat = repeat << page.bits | 1;
  FramePtr frame = new_frame(indexed ? AV_PIX_FMT_PAL8 : packed_format(page.channels, sizeof(Level)),
                             page.width, page.height);
  for_each_run(file, page, [&](const SampleRun& run) {
    Level* out = reinterpret_cast<Level*>(frame->data[0] + ptrdiff_t{run.y} * frame->linesize[0]) + run.first;
    if (page.bits == kBits && sign == 0 && run.step == 1) {
      std::memcpy(out, run.bytes, run.count * sizeof(Level));
      return;
    }
    for (int i = 0; i < run.count; ++i, out += run.step)
      *out = static_cast<Level>((bits_at(run, i, page.bits) ^ sign) * repeat >> std::max(surplus, 0));
  });
  return frame;
}

WideImage read_wide(TiffFile& file, const PageLayout& page) {
  const bool floats = page.sample_format == SAMPLEFORMAT_IEEEFP;
  WideImage image{page.width, page.height, page.channels, floats ? 1.0 : UINT16_MAX};
  const size_t row = static_cast<size_t>(page.width) * page.channels;
  for_each_run(file, page, [&](const SampleRun& run) {
    // It grows with the data, so that a short file with a huge size in its header costs nothing.
    image.samples.resize(std::max(image.samples.size(), (run.y + size_t{1}) * row));
    float* out = &image.samples[run.y * row + run.first];
    for (int i = 0; i < run.count; ++i, out += run.step) {
      *out = page.bits == 16                          ? from_half(sample_at<uint16_t>(run, i))
             : page.bits == 64                        ? static_cast<float>(sample_at<double>(run, i))
             : floats                                 ? sample_at<float>(run, i)
             : page.sample_format == SAMPLEFORMAT_INT ? static_cast<float>(sample_at<int32_t>(run, i))
                                                      : static_cast<float>(sample_at<uint32_t>(run, i));
    }
  });
  return image;
}

/// For YCbCr, CMYK and Lab, which libtiff converts.
FramePtr read_as_rgb(TiffFile& file, const PageLayout& page) {
  char why[1024] = {};
  if (!TIFFRGBAImageOK(file.get(), why)) file.refuse(why);
  FramePtr frame = new_frame(AV_PIX_FMT_RGB0, page.width, page.height);
  // Asking for the file's own orientation leaves the rows as they are stored.
  file.check(TIFFReadRGBAImageOriented(file.get(), page.width, page.height,
                                       reinterpret_cast<uint32_t*>(frame->data[0]),
                                       file.field<uint16_t>(TIFFTAG_ORIENTATION), 1));
  frame->linesize[0] = page.width * 4;
  return frame;
}

void read_palette(TiffFile& file, int bits, AVFrame& frame) {
  const uint16_t *red = nullptr, *green = nullptr, *blue = nullptr;
  file.check(TIFFGetField(file.get(), TIFFTAG_COLORMAP, &red, &green, &blue));
  for (int i = 0; i < 256; ++i) {
    const int at = std::min(i, (1 << bits) - 1);
    reinterpret_cast<uint32_t*>(frame.data[1])[i] =
        0xFF000000U | red[at] >> 8 << 16 | green[at] >> 8 << 8 | blue[at] >> 8;
  }
}

void invert_grey(AVFrame& frame) {
  const AVComponentDescriptor& grey = av_pix_fmt_desc_get(static_cast<AVPixelFormat>(frame.format))->comp[0];
  for (int y = 0; y < frame.height; ++y) {
    uint8_t* pixel = frame.data[0] + ptrdiff_t{y} * frame.linesize[0];
    for (int x = 0; x < frame.width; ++x, pixel += grey.step)
      std::transform(pixel, pixel + grey.depth / 8, pixel, std::bit_not<>());
  }
}

PageLayout layout_of(TiffFile& file) {
  const auto width = file.field<uint32_t>(TIFFTAG_IMAGEWIDTH),
             height = file.field<uint32_t>(TIFFTAG_IMAGELENGTH);
  check_picture_size(file.name(), width, height);
  if (file.field<uint32_t>(TIFFTAG_IMAGEDEPTH) > 1) file.refuse("pages that are volumes are not read");
  PageLayout page{static_cast<int>(width),
                  static_cast<int>(height),
                  file.field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL),
                  file.field<uint16_t>(TIFFTAG_BITSPERSAMPLE),
                  file.field<uint16_t>(TIFFTAG_SAMPLEFORMAT),
                  PHOTOMETRIC_MINISBLACK,
                  file.field<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE};
  uint16_t photometric = page.channels < 3 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB;
  TIFFGetField(file.get(), TIFFTAG_PHOTOMETRIC, &photometric);
  page.photometric = photometric;
  if (photometric == PHOTOMETRIC_YCBCR && !page.planar &&
      file.field<uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_JPEG) {
    file.check(TIFFSetField(file.get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB));
    page.photometric = PHOTOMETRIC_RGB;
  }
  return page;
}

bool names_its_alpha(const TiffFile& file) {
  uint16_t count = 0;
  const uint16_t* kinds = nullptr;
  return TIFFGetField(file.get(), TIFFTAG_EXTRASAMPLES, &count, &kinds) && count == 1 &&
         kinds[0] != EXTRASAMPLE_UNSPECIFIED;
}

}  // namespace

Decoded read_page(TiffFile& file) {
  const PageLayout page = layout_of(file);
  if (page.photometric == PHOTOMETRIC_CFA) file.refuse("raw colour filter arrays are not read");
  if (page.photometric > PHOTOMETRIC_PALETTE) return {read_as_rgb(file, page)};
  const bool indexed = page.photometric == PHOTOMETRIC_PALETTE;
  const int colours = page.photometric == PHOTOMETRIC_RGB ? 3 : 1;
  if (page.channels < colours || page.channels > colours + !indexed) {
    file.refuse(
        text_of("it has ", page.channels, " channels; grey and RGB are read, each with or without alpha"));
  }
  const bool floats = page.sample_format == SAMPLEFORMAT_IEEEFP;
  const bool readable = indexed  ? page.bits <= 8 && !floats
                        : floats ? page.bits == 16 || page.bits == 32 || page.bits == 64
                                 : page.bits <= 16 || page.bits == 32;
  if (!readable || page.bits < 1 || page.sample_format > SAMPLEFORMAT_VOID) {
    file.refuse(text_of(page.sample_format > SAMPLEFORMAT_VOID ? "complex numbers"
                        : indexed                              ? "palettes"
                        : floats                               ? "floats"
                                                               : "integers",
                        " of ", page.bits, " bits are not read"));
  }

  Decoded result;
  if (page.channels == 2 && !names_its_alpha(file))
    result.warning =
        text_of("\"", file.name(), "\" does not say what its second channel is; it is read as alpha");
  if (floats || page.bits > 16) {
    map_to_levels(read_wide(file, page), file.name(), result);
  } else {
    result.frame = page.bits > 8 ? read_integers<uint16_t>(file, page) : read_integers<uint8_t>(file, page);
  }
  if (indexed) read_palette(file, page.bits, *result.frame);
  if (page.photometric == PHOTOMETRIC_MINISWHITE) invert_grey(*result.frame);
  return result;
}

}  // namespace keen::av
