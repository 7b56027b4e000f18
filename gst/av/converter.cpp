#include "gst/av/converter.h"

#include "common/error.h"

namespace keen::av {
namespace {

/// Repeats the top bits below, so that white stays white and a shift gives the samples back.
void widen_grey(const AVFrame& frame, const AVPixFmtDescriptor& layout, const Plane& target) {
  const int depth = layout.comp[0].depth;
  const SampleCoding coding{true, (layout.flags & AV_PIX_FMT_FLAG_BE) ? 0 : 1, 0};
  for (int y = 0; y < target.height; ++y) {
    const uint8_t* in = frame.data[0] + ptrdiff_t{y} * frame.linesize[0];
    for (int x = 0; x < target.width; ++x, in += layout.comp[0].step) {
      const int sample = coding.read(in);
      target.row<uint16_t>(y)[x] = static_cast<uint16_t>(sample << (16 - depth) | sample >> (2 * depth - 16));
    }
  }
}

void copy_planes(const AVFrame& frame, const VideoFormat& format, const Planes& target) {
  for (int i = 0; i < format.plane_count(); ++i) {
    const Plane& plane = target[i];
    const int bytes = av_image_get_linesize(static_cast<AVPixelFormat>(frame.format), frame.width, i);
    av_image_copy_plane(plane.data, static_cast<int>(plane.stride), frame.data[i], frame.linesize[i], bytes,
                        plane.height);
  }
}

}  // namespace

void Converter::prepare_scaler(const DecodedPicture& picture, const VideoFormat& format) {
  const AVPixelFormat to = pixel_format_of(GST_VIDEO_INFO_FORMAT(&format.info));
  const bool to_full_range = picture.full_range || !is_yuv(to);
  scaler_.reset();
  // The scaler writes past the ends of rows, which only its own frames have room for.
  padded_ = new_frame(to, picture.width, picture.height);
  decltype(scaler_) scaler(allocated(sws_alloc_context()));
  // For deep formats it takes the ranges only before it is initialised.
  for (const auto& [name, value] : std::initializer_list<std::pair<const char*, int>>{
           {"srcw", picture.width},
           {"srch", picture.height},
           {"src_format", picture.format},
           {"src_range", picture.full_range},
           {"dstw", picture.width},
           {"dsth", picture.height},
           {"dst_format", to},
           {"dst_range", to_full_range},
           {"sws_flags",
            SWS_BICUBIC | SWS_ACCURATE_RND | SWS_BITEXACT | SWS_FULL_CHR_H_INT | SWS_FULL_CHR_H_INP}})
    av_opt_set_int(scaler.get(), name, value, 0);
  if (sws_init_context(scaler.get(), nullptr, nullptr) < 0) {
    throw Error(Fault::format, "FFmpeg cannot convert ", av_get_pix_fmt_name(picture.format), " to ",
                av_get_pix_fmt_name(to));
  }
  // One matrix for both sides: only a side that is YUV uses it, and YUV keeps its own.
  GstVideoInfo yuv = format.info;
  if (is_yuv(picture.format)) {
    gst_video_info_set_format(&yuv, GST_VIDEO_FORMAT_Y444, picture.width, picture.height);
    describe_colour(picture, yuv);
  }
  const int* matrix =
      sws_getCoefficients(static_cast<int>(gst_video_color_matrix_to_iso(yuv.colorimetry.matrix)));
  sws_setColorspaceDetails(scaler.get(), matrix, picture.full_range, matrix, to_full_range, 0, 1 << 16,
                           1 << 16);
  scaler_ = std::move(scaler);
  prepared_for_ = {picture, to};
}

void Converter::convert(const AVFrame& frame, const DecodedPicture& picture, const VideoFormat& format,
                        const Planes& target) {
  const AVPixelFormat to = pixel_format_of(GST_VIDEO_INFO_FORMAT(&format.info));
  const AVPixFmtDescriptor& layout = *av_pix_fmt_desc_get(picture.format);
  if (to == picture.format) return copy_planes(frame, format, target);
  const AVComponentDescriptor& first = layout.comp[0];
  const bool starts_with_grey =
      layout.nb_components <= 2 || (is_yuv(picture.format) && picture.full_range &&
                                    (layout.flags & AV_PIX_FMT_FLAG_PLANAR) && first.shift == 0);
  if (to == AV_PIX_FMT_GRAY16LE && starts_with_grey && first.depth > 8 && first.depth <= 16)
    return widen_grey(frame, layout, target[0]);
  if (to == AV_PIX_FMT_GRAY8 && picture.grey_palette) {
    const auto* palette = reinterpret_cast<const uint32_t*>(frame.data[1]);
    for (int y = 0; y < frame.height; ++y) {
      const uint8_t* in = frame.data[0] + ptrdiff_t{y} * frame.linesize[0];
      std::transform(in, in + frame.width, target[0].row(y),
                     [&](uint8_t index) { return palette[index] & 255; });
    }
    return;
  }

  if (!scaler_ || prepared_for_ != std::pair(picture, to)) prepare_scaler(picture, format);
  const int status =
      sws_scale(scaler_.get(), frame.data, frame.linesize, 0, frame.height, padded_->data, padded_->linesize);
  if (status < 0) throw Error(Fault::format, "converting ", layout.name, " failed: ", describe(status));
  copy_planes(*padded_, format, target);
}

}  // namespace keen::av
