#include "gst/av/pixels.h"

#include "common/error.h"

namespace keen::av {
namespace {

struct FormatPair {
  GstVideoFormat video;
  AVPixelFormat pixel;
};

/// Earlier ones win a tie.
constexpr FormatPair kFormatPairs[] = {{GST_VIDEO_FORMAT_GRAY8, AV_PIX_FMT_GRAY8},
                                       {GST_VIDEO_FORMAT_GRAY16_LE, AV_PIX_FMT_GRAY16LE},
                                       {GST_VIDEO_FORMAT_I420, AV_PIX_FMT_YUV420P},
                                       {GST_VIDEO_FORMAT_NV12, AV_PIX_FMT_NV12},
                                       {GST_VIDEO_FORMAT_Y42B, AV_PIX_FMT_YUV422P},
                                       {GST_VIDEO_FORMAT_Y444, AV_PIX_FMT_YUV444P},
                                       {GST_VIDEO_FORMAT_I420_10LE, AV_PIX_FMT_YUV420P10LE},
                                       {GST_VIDEO_FORMAT_P010_10LE, AV_PIX_FMT_P010LE},
                                       {GST_VIDEO_FORMAT_I422_10LE, AV_PIX_FMT_YUV422P10LE},
                                       {GST_VIDEO_FORMAT_Y444_10LE, AV_PIX_FMT_YUV444P10LE},
                                       {GST_VIDEO_FORMAT_Y444_16LE, AV_PIX_FMT_YUV444P16LE},
                                       {GST_VIDEO_FORMAT_RGB, AV_PIX_FMT_RGB24},
                                       {GST_VIDEO_FORMAT_BGR, AV_PIX_FMT_BGR24},
                                       {GST_VIDEO_FORMAT_RGBx, AV_PIX_FMT_RGB0},
                                       {GST_VIDEO_FORMAT_BGRx, AV_PIX_FMT_BGR0},
                                       {GST_VIDEO_FORMAT_xRGB, AV_PIX_FMT_0RGB},
                                       {GST_VIDEO_FORMAT_xBGR, AV_PIX_FMT_0BGR},
                                       {GST_VIDEO_FORMAT_RGBA, AV_PIX_FMT_RGBA},
                                       {GST_VIDEO_FORMAT_BGRA, AV_PIX_FMT_BGRA},
                                       {GST_VIDEO_FORMAT_ARGB, AV_PIX_FMT_ARGB},
                                       {GST_VIDEO_FORMAT_ABGR, AV_PIX_FMT_ABGR},
                                       {GST_VIDEO_FORMAT_RGBA64_LE, AV_PIX_FMT_RGBA64LE},
                                       {GST_VIDEO_FORMAT_GRAY16_BE, AV_PIX_FMT_GRAY16BE},
                                       {GST_VIDEO_FORMAT_YUY2, AV_PIX_FMT_YUYV422},
                                       {GST_VIDEO_FORMAT_UYVY, AV_PIX_FMT_UYVY422}};

/// JPEG's formats differ from the plain ones only in their range, which is kept apart.
AVPixelFormat plain(AVPixelFormat format) {
  switch (format) {
    case AV_PIX_FMT_YUVJ420P:
      return AV_PIX_FMT_YUV420P;
    case AV_PIX_FMT_YUVJ422P:
      return AV_PIX_FMT_YUV422P;
    case AV_PIX_FMT_YUVJ444P:
      return AV_PIX_FMT_YUV444P;
    default:
      return format;
  }
}

bool is_rgb(AVPixelFormat format) {
  return av_pix_fmt_desc_get(format)->flags & (AV_PIX_FMT_FLAG_RGB | AV_PIX_FMT_FLAG_PAL);
}
bool palette_is_grey(const AVFrame& frame) {
  const auto* palette = reinterpret_cast<const uint32_t*>(frame.data[1]);
  return std::all_of(palette, palette + 256,
                     [](uint32_t argb) { return (argb & 0xFFFFFF) == (argb & 255) * 0x010101; });
}

/// Decoders leave the entries that a picture does not use transparent, so those do not count.
bool palette_has_alpha(const AVFrame& frame) {
  const auto is_clear = [&](uint8_t index) {
    return reinterpret_cast<const uint32_t*>(frame.data[1])[index] >> 24 != 255;
  };
  for (int y = 0; y < frame.height; ++y) {
    const uint8_t* row = frame.data[0] + ptrdiff_t{y} * frame.linesize[0];
    if (std::any_of(row, row + frame.width, is_clear)) return true;
  }
  return false;
}

/// A format that holds what the picture does, for those whose own description does not say that.
AVPixelFormat content_of(const DecodedPicture& picture) {
  if (picture.grey_palette) return picture.palette_alpha ? AV_PIX_FMT_YA8 : AV_PIX_FMT_GRAY8;
  if (picture.format == AV_PIX_FMT_PAL8) return picture.palette_alpha ? AV_PIX_FMT_RGBA : AV_PIX_FMT_RGB24;
  const AVPixFmtDescriptor& layout = *av_pix_fmt_desc_get(picture.format);
  if (layout.flags & AV_PIX_FMT_FLAG_BAYER)
    return layout.comp[0].step > 1 ? AV_PIX_FMT_RGB48 : AV_PIX_FMT_RGB24;
  return picture.format;
}

/// Lower is better: depth matters most, then colour, then its resolution, then alpha and needless work.
int loss(const DecodedPicture& picture, AVPixelFormat to) {
  const AVPixelFormat from = content_of(picture);
  const AVPixFmtDescriptor& in = *av_pix_fmt_desc_get(from);
  const AVPixFmtDescriptor& out = *av_pix_fmt_desc_get(to);
  if (to == from && to != AV_PIX_FMT_GRAY16BE) return 0;
  const bool coloured = in.nb_components >= 3;
  const int lost_bits = std::max(0, std::min(16, in.comp[0].depth) - out.comp[0].depth);
  const bool coarser =
      coloured && (out.log2_chroma_w > in.log2_chroma_w || out.log2_chroma_h > in.log2_chroma_h);
  const bool lost_alpha = (in.flags & ~out.flags & AV_PIX_FMT_FLAG_ALPHA) != 0;
  return 100000 * lost_bits + 10000 * (coloured && out.nb_components < 3) + 2000 * coarser +
         1000 * lost_alpha + 500 * (is_rgb(from) != is_rgb(to)) + av_get_padded_bits_per_pixel(&out);
}

}  // namespace

AVPixelFormat pixel_format_of(GstVideoFormat format) {
  return std::find_if(std::begin(kFormatPairs), std::end(kFormatPairs),
                      [&](const FormatPair& pair) { return pair.video == format; })
      ->pixel;
}

bool is_yuv(AVPixelFormat format) {
  return !is_rgb(format) && av_pix_fmt_desc_get(format)->nb_components >= 3;
}

guint field_flags(const AVFrame& frame) {
#ifdef AV_FRAME_FLAG_INTERLACED
  const bool interlaced = frame.flags & AV_FRAME_FLAG_INTERLACED,
             top_first = frame.flags & AV_FRAME_FLAG_TOP_FIELD_FIRST;
#else
  const bool interlaced = frame.interlaced_frame, top_first = frame.top_field_first;
#endif
  return !interlaced ? 0 : GST_VIDEO_BUFFER_FLAG_INTERLACED | (top_first ? GST_VIDEO_BUFFER_FLAG_TFF : 0);
}

void describe_colour(const DecodedPicture& picture, GstVideoInfo& info) {
  GstVideoColorimetry& colour = info.colorimetry;
  const auto take_known = [](auto& field, auto value) {
    field = static_cast<int>(value) != 0 ? value : field;
  };
  if (GST_VIDEO_INFO_IS_GRAY(&info)) return;
  take_known(colour.transfer, gst_video_transfer_function_from_iso(picture.transfer));
  take_known(colour.primaries, gst_video_color_primaries_from_iso(picture.primaries));
  if (!GST_VIDEO_INFO_IS_YUV(&info)) return;
  colour.range = picture.full_range ? GST_VIDEO_COLOR_RANGE_0_255 : GST_VIDEO_COLOR_RANGE_16_235;
  if (!is_yuv(picture.format)) return;
  if (picture.matrix != AVCOL_SPC_RGB)
    take_known(colour.matrix, gst_video_color_matrix_from_iso(picture.matrix));
  if (picture.chroma_location == AVCHROMA_LOC_LEFT) info.chroma_site = GST_VIDEO_CHROMA_SITE_MPEG2;
  if (picture.chroma_location == AVCHROMA_LOC_CENTER) info.chroma_site = GST_VIDEO_CHROMA_SITE_JPEG;
}

GstVideoFormat video_format_of(AVPixelFormat format) {
  const auto* pair = std::find_if(std::begin(kFormatPairs), std::end(kFormatPairs),
                                  [&](const FormatPair& t) { return t.pixel == plain(format); });
  return pair == std::end(kFormatPairs) ? GST_VIDEO_FORMAT_UNKNOWN : pair->video;
}

CapsPtr output_caps() {
  std::vector<GstVideoFormat> formats;
  for (const FormatPair& pair : kFormatPairs) formats.push_back(pair.video);
  return CapsPtr(gst_video_make_raw_caps(formats.data(), formats.size()));
}

DecodedPicture DecodedPicture::of(const AVFrame& frame, AVRational rate) {
  const auto format = static_cast<AVPixelFormat>(frame.format);
  AVRational aspect = frame.sample_aspect_ratio;
  if (aspect.num <= 0 || aspect.den <= 0) aspect = {1, 1};
  av_reduce(&aspect.num, &aspect.den, aspect.num, aspect.den, INT32_MAX);
  return {plain(format),
          frame.width,
          frame.height,
          format == AV_PIX_FMT_PAL8 && palette_is_grey(frame),
          format == AV_PIX_FMT_PAL8 && palette_has_alpha(frame),
          frame.color_range == AVCOL_RANGE_JPEG || format != plain(format) || !is_yuv(format),
          field_flags(frame) != 0,
          frame.colorspace,
          frame.color_trc,
          frame.color_primaries,
          frame.chroma_location,
          {aspect.num, aspect.den},
          rate.num > 0 && rate.den > 0 ? std::pair(rate.num, rate.den) : std::pair(0, 1)};
}

CapsPtr caps_for(const DecodedPicture& picture, GstCaps* allowed) {
  check_frame_size(picture.width, picture.height);
  std::vector<FormatPair> ranked(std::begin(kFormatPairs), std::end(kFormatPairs));
  std::stable_sort(ranked.begin(), ranked.end(), [&](const FormatPair& a, const FormatPair& b) {
    return loss(picture, a.pixel) < loss(picture, b.pixel);
  });
  for (const FormatPair& pair : ranked) {
    GstVideoInfo info;
    const auto mode =
        picture.interlaced ? GST_VIDEO_INTERLACE_MODE_MIXED : GST_VIDEO_INTERLACE_MODE_PROGRESSIVE;
    if (!gst_video_info_set_interlaced_format(&info, pair.video, mode, picture.width, picture.height))
      continue;
    std::tie(info.par_n, info.par_d) = picture.aspect;
    std::tie(info.fps_n, info.fps_d) = picture.rate;
    describe_colour(picture, info);
    CapsPtr caps(gst_video_info_to_caps(&info));
    if (gst_caps_can_intersect(caps.get(), allowed)) return caps;
  }
  return nullptr;
}

}  // namespace keen::av
