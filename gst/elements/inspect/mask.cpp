#include "gst/elements/inspect/mask.h"

#include <cstring>
#include <filesystem>

#include "common/error.h"

namespace keen {
namespace {

/// A mask is decoded at four bytes a pixel.
constexpr int64_t kMaxMaskPixels = kMaxPixels / 4;

}  // namespace

MaskFile::MaskFile(std::string path) : path_(std::move(path)) {
  if (std::error_code code;
      std::filesystem::exists(path_, code) && !std::filesystem::is_regular_file(path_, code))
    throw Error(Fault::settings, "mask: ", path_, " is not a file");
  file_.reset(fopen(path_.c_str(), "rbe"));
  if (!file_)
    throw Error(errno == ENOENT ? Fault::not_found : Fault::read, "mask: ", path_, ": ", g_strerror(errno));
  check(png_image_begin_read_from_stdio(&png_, file_.get()));
  if (png_.width > kMaxSide || png_.height > kMaxSide || int64_t{png_.width} * png_.height > kMaxMaskPixels) {
    throw Error(Fault::settings, "mask: ", path_, " is ", png_.width, "x", png_.height, "; the limit is ",
                kMaxSide, " pixels a side and 2^28 in all");
  }
}

void MaskFile::check(int worked) const {
  if (!worked)
    throw Error(Fault::decode, "mask: ", path_, " is not a PNG file, or is damaged: ", png_.message);
}

Image MaskFile::decode() {
  const bool deep = (png_.format & PNG_FORMAT_FLAG_LINEAR) != 0;
  png_.format = PNG_FORMAT_RGBA;
  png_.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;  // or they would be brightened
  const Image colours(static_cast<int>(png_.width), static_cast<int>(png_.height), 4);
  const Plane& rgba = colours.plane();
  check(png_image_finish_read(&png_, nullptr, rgba.data, static_cast<png_int_32>(rgba.stride), nullptr));

  Image mask(rgba.width, rgba.height);
  bool any = false;
  for (int y = 0; y < rgba.height; ++y) {
    const uint8_t* pixel = rgba.row(y);
    for (int x = 0; x < rgba.width; ++x, pixel += 4)
      any |= mask.plane().row(y)[x] = (pixel[0] | pixel[1] | pixel[2]) != 0 && pixel[3] != 0;
  }
  if (deep && !any)
    throw Error(Fault::settings, "mask: ", path_,
                " has 16 bits and is black in the upper 8, which are all that count");
  return mask;
}

Rect MaskFile::area_for(const Rect& frame, const Rect& region, bool line_scan) const {
  const Rect mask{0, 0, static_cast<int>(png_.width), static_cast<int>(png_.height)};
  if (mask.width != frame.width || (!line_scan && mask.height != frame.height)) {
    throw Error(Fault::settings, "mask: ", path_, " is ", mask.width, "x", mask.height, ", but the frame is ",
                frame.width, "x", frame.height);
  }
  return line_scan ? Rect{region.x, 0, region.width, 1} : region;
}

std::shared_ptr<const Image> MaskFile::cut(const Rect& area, bool line_scan) {
  if (!whole_) whole_ = std::make_unique<Image>(decode());
  const Plane& mask = whole_->plane();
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
