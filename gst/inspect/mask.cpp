#include "gst/inspect/mask.h"

#include <cstring>
#include <filesystem>

#include "common/error.h"
#include "gst/base/cairo.h"

namespace keen {
namespace {

constexpr int kLargestPng = 32767;  // cairo's limit

/// Checks the header, so that a wrong or huge file is refused before it is decoded. Returns the bits of a
/// sample.
int check_png(const std::string& path) {
  if (std::error_code code;
      std::filesystem::exists(path, code) && !std::filesystem::is_regular_file(path, code))
    throw Error(Fault::settings, "mask: ", path, " is not a file");
  const FilePtr file(fopen(path.c_str(), "rbe"));
  if (!file)
    throw Error(errno == ENOENT ? Fault::not_found : Fault::read, "mask: ", path, ": ", g_strerror(errno));
  uint8_t header[25];
  if (fread(header, sizeof header, 1, file.get()) != 1 || std::memcmp(header, "\x89PNG", 4) != 0)
    throw Error(Fault::decode, "mask: ", path, " is not a PNG file; save it as one");
  const uint64_t width = GST_READ_UINT32_BE(header + 16), height = GST_READ_UINT32_BE(header + 20);
  if (width > kLargestPng || height > kLargestPng || width * height > kMaxPixels / 4) {
    throw Error(Fault::settings, "mask: ", path, " is ", width, "x", height, "; the limit is ", kLargestPng,
                " pixels a side and 2^28 in all");
  }
  return header[24];
}

}  // namespace

Image read_mask(const std::string& path) {
  const int bits = check_png(path);
  const SurfacePtr picture(cairo_image_surface_create_from_png(path.c_str()));
  if (cairo_surface_status(picture.get()) != CAIRO_STATUS_SUCCESS)
    throw Error(Fault::decode, "mask: ", path, " is damaged or cut short");
  Image mask(cairo_image_surface_get_width(picture.get()), cairo_image_surface_get_height(picture.get()));
  const Plane& plane = mask.plane();
  // Painting brings every depth and palette to one layout.
  const SurfacePtr colours(cairo_image_surface_create(CAIRO_FORMAT_RGB24, plane.width, plane.height));
  const PenPtr pen(cairo_create(colours.get()));
  cairo_set_source_surface(pen.get(), picture.get(), 0, 0);
  cairo_paint(pen.get());
  if (cairo_status(pen.get()) != CAIRO_STATUS_SUCCESS) throw std::bad_alloc();
  cairo_surface_flush(colours.get());
  const Plane words{cairo_image_surface_get_data(colours.get()),
                    cairo_image_surface_get_stride(colours.get())};
  bool any = false;
  for (int y = 0; y < plane.height; ++y) {
    for (int x = 0; x < plane.width; ++x)
      any |= plane.row(y)[x] = (words.row<uint32_t>(y)[x] & 0xFFFFFF) != 0;
  }
  if (bits > 8 && !any)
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
