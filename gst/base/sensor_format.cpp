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
    const auto add_packed = [&](const char* colours, Mosaic mosaic) {
      for (const auto& [ending, packing] :
           {std::pair{"10p", Packing::lsb_10}, {"12p", Packing::lsb_12}, {"12Packed", Packing::gige_12}})
        formats.push_back(
            {kPackedMediaType, text_of(colours, ending), {0, bits_of(packing), false, packing, mosaic}});
    };
    add_packed("Mono", {});
    constexpr const char* kOrders[][2] = {
        {"rggb", "BayerRG"}, {"grbg", "BayerGR"}, {"gbrg", "BayerGB"}, {"bggr", "BayerBG"}};
    for (int red = 0; red < 4; ++red) {
      const Mosaic mosaic{true, red % 2, red / 2};
      add_packed(kOrders[red][1], mosaic);
      formats.push_back({kBayerMediaType, kOrders[red][0], {.mosaic = mosaic}});
      for (int depth = 10; depth <= 16; depth += 2) {
        for (const bool big_endian : {false, true})
          formats.push_back({kBayerMediaType,
                             text_of(kOrders[red][0], depth, big_endian ? "be" : "le"),
                             {0, depth, big_endian, Packing::none, mosaic}});
      }
    }
    return formats;
  }();
  return kFormats;
}

}  // namespace

CapsPtr sensor_caps() {
  std::string caps;
  for (const std::string_view media_type : {kBayerMediaType, kPackedMediaType}) {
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
  if (!gst_structure_has_name(caps, kBayerMediaType) && !gst_structure_has_name(caps, kPackedMediaType))
    return {};
  const char* name = gst_structure_get_string(caps, "format");
  const auto named = std::ranges::find(sensor_formats(), name ? name : "", &Named::name);
  if (named == sensor_formats().end()) throw Error(Fault::format, "the caps name no known pixel format");
  SensorFormat format = named->format;
  gst_structure_get_int(caps, "width", &format.width);
  if (format.packing != Packing::none && format.width % samples_in_group(format.packing) != 0) {
    throw Error(Fault::format, "rows of ", named->name, " must be a multiple of ",
                samples_in_group(format.packing), " px wide, and these are ", format.width);
  }
  return format;
}

}  // namespace keen
