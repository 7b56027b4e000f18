#include "gst/av/levels.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

#include "common/error.h"
#include "common/half.h"

namespace keen::av {

bool has_floats(const AVFrame& frame) {
  return av_pix_fmt_desc_get(static_cast<AVPixelFormat>(frame.format))->flags & AV_PIX_FMT_FLAG_FLOAT;
}

WideImage floats_of(const AVFrame& frame) {
  const AVPixFmtDescriptor& layout = *av_pix_fmt_desc_get(static_cast<AVPixelFormat>(frame.format));
  WideImage image{frame.width, frame.height, layout.nb_components};
  image.samples.resize(size_t{layout.nb_components} * frame.width * frame.height);
  const bool big_endian = (layout.flags & AV_PIX_FMT_FLAG_BE) != 0;
  for (int y = 0; y < frame.height; ++y) {
    for (int channel = 0; channel < image.channels; ++channel) {
      const AVComponentDescriptor& at = layout.comp[channel];
      const uint8_t* in = frame.data[at.plane] + ptrdiff_t{y} * frame.linesize[at.plane] + at.offset;
      float* out = &image.samples[static_cast<size_t>(y) * frame.width * image.channels + channel];
      for (int x = 0; x < frame.width; ++x, in += at.step, out += image.channels) {
        *out = at.depth == 16 ? from_half(big_endian ? AV_RB16(in) : AV_RL16(in))
                              : std::bit_cast<float>(big_endian ? AV_RB32(in) : AV_RL32(in));
      }
    }
  }
  return image;
}

AVPixelFormat packed_format(int channels, int sample_bytes) {
  constexpr AVPixelFormat kFormats[][4] = {
      {AV_PIX_FMT_GRAY8, AV_PIX_FMT_YA8, AV_PIX_FMT_RGB24, AV_PIX_FMT_RGBA},
      {AV_PIX_FMT_GRAY16, AV_PIX_FMT_YA16, AV_PIX_FMT_RGB48, AV_PIX_FMT_RGBA64}};
  return kFormats[sample_bytes - 1][channels - 1];
}

void map_to_levels(const WideImage& image, const std::string& source, Decoded& result) {
  const int colours = image.channels < 3 ? 1 : 3;
  double minimum = 0, maximum = image.white;
  bool finite = true;
  for (size_t pixel = 0; pixel < image.samples.size(); pixel += image.channels) {
    for (const double value : std::span(image.samples).subspan(pixel, colours)) {
      finite &= std::isfinite(value);
      if (std::isfinite(value)) minimum = std::min(minimum, value), maximum = std::max(maximum, value);
    }
  }
  if (minimum < 0 || maximum > image.white) {
    result.warning = text_of("\"", source, "\" has samples outside 0 to ", image.white, ", so ", minimum,
                             " is read as black and ", maximum, " as white");
  } else if (!finite) {
    result.warning = text_of("\"", source, "\" has samples that are infinite or NaN; NaN is read as black");
  }

  FramePtr frame = new_frame(packed_format(image.channels, 2), image.width, image.height);
  if (result.frame) av_frame_copy_props(frame.get(), result.frame.get());
  const float* in = image.samples.data();
  for (int y = 0; y < image.height; ++y) {
    auto* out = reinterpret_cast<uint16_t*>(frame->data[0] + ptrdiff_t{y} * frame->linesize[0]);
    for (int x = 0; x < image.width; ++x) {
      for (int channel = 0; channel < image.channels; ++channel, ++in) {
        const double share = channel < colours ? (*in - minimum) / (maximum - minimum) : *in / image.white;
        *out++ = share > 0 ? static_cast<uint16_t>(std::lrint(std::min(share, 1.0) * UINT16_MAX)) : 0;
      }
    }
  }
  result.frame = std::move(frame);
}

}  // namespace keen::av
