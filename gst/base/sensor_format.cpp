#include "gst/base/sensor_format.h"

#include "common/error.h"

namespace keen {
namespace {

struct Named {
  const char* media_type;
  std::string name;
  SensorFormat format;
};

const std::vector<Named>& sensor_formats() {
  static const std::vector<Named> kFormats = [] {
    std::vector<Named> formats;
    const auto words = [](int depth) {
      return depth > 8 ? GST_VIDEO_FORMAT_GRAY16_LE : GST_VIDEO_FORMAT_GRAY8;
    };
    const auto add_genicam = [&](const char* colours, Mosaic mosaic) {
      for (const auto& [ending, depth, packing] : {std::tuple{"10p", 10, Packing::lsb_10},
                                                   {"12p", 12, Packing::lsb_12},
                                                   {"12Packed", 12, Packing::gige_12},
                                                   {"10Packed", 10, Packing::gige_10}})
        formats.push_back(
            {kGenicamMediaType, text_of(colours, ending), {depth, GST_VIDEO_FORMAT_GRAY8, packing, mosaic}});
      for (int depth = 8; depth <= 16; depth += 2)
        formats.push_back(
            {kGenicamMediaType, text_of(colours, depth), {depth, words(depth), Packing::none, mosaic}});
    };
    add_genicam("Mono", {});
    constexpr const char* kOrders[][2] = {
        {"rggb", "BayerRG"}, {"grbg", "BayerGR"}, {"gbrg", "BayerGB"}, {"bggr", "BayerBG"}};
    for (int red = 0; red < 4; ++red) {
      const Mosaic mosaic{true, red % 2, red / 2};
      add_genicam(kOrders[red][1], mosaic);
      formats.push_back({kBayerMediaType, kOrders[red][0], {.mosaic = mosaic}});
      for (int depth = 10; depth <= 16; depth += 2) {
        for (const auto& [ending, layout] :
             {std::pair{"le", GST_VIDEO_FORMAT_GRAY16_LE}, {"be", GST_VIDEO_FORMAT_GRAY16_BE}})
          formats.push_back({kBayerMediaType,
                             text_of(kOrders[red][0], depth, ending),
                             {depth, layout, Packing::none, mosaic}});
      }
    }
    for (const auto& [name, layout] : {std::pair{"RGB8", GST_VIDEO_FORMAT_RGB},
                                       {"RGB8Packed", GST_VIDEO_FORMAT_RGB},
                                       {"BGR8", GST_VIDEO_FORMAT_BGR},
                                       {"BGR8Packed", GST_VIDEO_FORMAT_BGR},
                                       {"RGBa8", GST_VIDEO_FORMAT_RGBA},
                                       {"BGRa8", GST_VIDEO_FORMAT_BGRA},
                                       {"YUV422_8", GST_VIDEO_FORMAT_YUY2},
                                       {"YUV422_YUYV_Packed", GST_VIDEO_FORMAT_YUY2},
                                       {"YCbCr422_8", GST_VIDEO_FORMAT_YUY2},
                                       {"YUV422_8_UYVY", GST_VIDEO_FORMAT_UYVY},
                                       {"YUV422Packed", GST_VIDEO_FORMAT_UYVY},
                                       {"YCbCr422_8_CbYCrY", GST_VIDEO_FORMAT_UYVY}})
      formats.push_back({kGenicamMediaType, name, {8, layout}});
    return formats;
  }();
  return kFormats;
}

}  // namespace

CapsPtr sensor_caps() {
  std::string caps;
  for (const std::string_view media_type : {kBayerMediaType, kGenicamMediaType}) {
    std::string list;
    for (const Named& named : sensor_formats()) {
      if (named.media_type == media_type) list += (list.empty() ? "" : ", ") + named.name;
    }
    caps += text_of(media_type, ", format={", list, "}, width=[1,", kMaxSide, "], height=[1,", kMaxSide,
                    "], framerate=[0/1,2147483647/1];");
  }
  return CapsPtr(gst_caps_from_string(caps.c_str()));
}

std::optional<SensorFormat> SensorFormat::of(const GstStructure* caps) {
  if (!gst_structure_has_name(caps, kBayerMediaType) && !gst_structure_has_name(caps, kGenicamMediaType))
    return {};
  const char* name = gst_structure_get_string(caps, "format");
  const auto named = std::ranges::find(sensor_formats(), name ? name : "", &Named::name);
  if (named == sensor_formats().end()) throw Error(Fault::format, "the caps name no known pixel format");
  SensorFormat format = named->format;
  gst_structure_get_int(caps, "width", &format.width);
  const int group = format.packing != Packing::none ? samples_in_group(format.packing)
                    : GST_VIDEO_FORMAT_INFO_IS_YUV(gst_video_format_get_info(format.layout)) ? 2
                                                                                             : 1;
  if (format.width % group != 0) {
    throw Error(Fault::format, "rows of ", named->name, " must be a multiple of ", group,
                " px wide, and these are ", format.width);
  }
  // GStreamer pads the rows of a mosaic to four samples. Cameras do not pad theirs.
  format.stride = gst_structure_has_name(caps, kBayerMediaType)
                      ? round_up(format.width, 4) * ceil_div(format.depth, 8)
                      : format.row_bytes();
  if (gst_structure_has_field(caps, "stride") &&
      (!gst_structure_get_int(caps, "stride", &format.stride) || format.stride < format.row_bytes()))
    throw Error(Fault::format, "stride must be a whole number of bytes, and ", format.row_bytes(),
                " or more");
  return format;
}

std::string SensorFormat::bayer_name() const {
  return std::ranges::find_if(sensor_formats(),
                              [&](const Named& named) {
                                const SensorFormat& other = named.format;
                                return std::string_view(named.media_type) == kBayerMediaType &&
                                       other.depth == depth && other.mosaic == mosaic;
                              })
      ->name;
}

int SensorFormat::row_bytes() const {
  return packing != Packing::none ? width * bits_of(packing) / 8
                                  : width * gst_video_format_get_info(layout)->pixel_stride[0];
}

}  // namespace keen
