#include "gst/elements/inspect/mask.h"

#include <png.h>

#include <cstring>
#include <filesystem>

#include "common/error.h"
#include "gst/base/handles.h"

namespace keen {
namespace {

/// A mask is decoded at four bytes a pixel.
constexpr int64_t kMostMaskPixels = kMaxPixels / 4;

}  // namespace

Image read_mask(const std::string& path) {
  if (std::error_code code;
      std::filesystem::exists(path, code) && !std::filesystem::is_regular_file(path, code))
    throw Error(Fault::settings, "mask: ", path, " is not a file");
  const FilePtr file(fopen(path.c_str(), "rbe"));
  if (!file)
    throw Error(errno == ENOENT ? Fault::not_found : Fault::read, "mask: ", path, ": ", g_strerror(errno));
  png_image png{.version = PNG_IMAGE_VERSION};
  const std::unique_ptr<png_image, FreeWith<png_image_free>> owner(&png);
  const auto check = [&](int worked) {
    if (!worked)
      throw Error(Fault::decode, "mask: ", path, " is not a PNG file, or is damaged: ", png.message);
  };
  check(png_image_begin_read_from_stdio(&png, file.get()));
  if (png.width > kMaxSide || png.height > kMaxSide || int64_t{png.width} * png.height > kMostMaskPixels) {
    throw Error(Fault::settings, "mask: ", path, " is ", png.width, "x", png.height, "; the limit is ",
                kMaxSide, " pixels a side and 2^28 in all");
  }
  const bool deep = (png.format & PNG_FORMAT_FLAG_LINEAR) != 0;
  png.format = PNG_FORMAT_RGBA;
  png.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;  // or they would be brightened
  const Image colours(static_cast<int>(png.width), static_cast<int>(png.height), 4);
  const Plane& rgba = colours.plane();
  check(png_image_finish_read(&png, nullptr, rgba.data, static_cast<png_int_32>(rgba.stride), nullptr));

  Image mask(rgba.width, rgba.height);
  bool any = false;
  for (int y = 0; y < rgba.height; ++y) {
    const uint8_t* pixel = rgba.row(y);
    for (int x = 0; x < rgba.width; ++x, pixel += 4)
      any |= mask.plane().row(y)[x] = (pixel[0] | pixel[1] | pixel[2]) != 0 && pixel[3] != 0;
  }
  if (deep && !any)
    throw Error(Fault::settings, "mask: ", path,
                " has 16 bits and is black in the upper 8, which are all that count");
  return mask;
}

Rect mask_area(const Plane& mask, const Rect& frame, const Rect& region, bool line_scan) {
  if (mask.width != frame.width || (!line_scan && mask.height != frame.height)) {
    throw Error(Fault::settings, "mask: it is ", mask.width, "x", mask.height, ", but the frame is ",
                frame.width, "x", frame.height);
  }
  return line_scan ? Rect{region.x, 0, region.width, 1} : region;
}

std::shared_ptr<const Image> cut_mask(const Plane& mask, const Rect& area, bool line_scan) {
  for (int y = 1; line_scan && y < mask.height; ++y) {
    if (std::memcmp(mask.row(0), mask.row(y), mask.width) != 0)
      throw Error(Fault::settings, "mask: in line scan it must be the same in every row, and row ", y,
                  " differs");
  }
  auto part = std::make_shared<Image>(area.width, area.height);
  bool any_inspected = false;
  for (int y = 0; y < area.height; ++y) {
    std::memcpy(part->plane().row(y), mask.crop(area).row(y), area.width);
    any_inspected |= std::memchr(part->plane().row(y), 0, area.width) != nullptr;
  }
  if (!any_inspected)
    throw Error(Fault::settings, "mask: it ignores everything; paint what is to be inspected pure black");
  return part;
}

}  // namespace keen
