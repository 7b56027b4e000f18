#include "gst/inspect/crops.h"

#include <filesystem>
#include <iomanip>

#include "common/error.h"
#include "gst/base/cairo.h"

namespace keen {

CropWriter::CropWriter(std::string folder, const std::string& element) : folder_(std::move(folder)) {
  std::error_code code;
  std::filesystem::create_directories(folder_, code);
  if (code)
    throw Error(Fault::write, "crop-location: cannot make the folder ", folder_, ": ", code.message());
  const std::unique_ptr<GDateTime, FreeWith<g_date_time_unref>> now(g_date_time_new_now_utc());
  prefix_ = take_string(g_date_time_format(now.get(), "%Y%m%dT%H%M%SZ-"));
  for (const char c : element) prefix_ += g_ascii_isalnum(c) ? c : '_';
}

std::string CropWriter::write(const Plane& grey) {
  std::string bytes;
  const SurfacePtr surface(cairo_image_surface_create_for_data(grey.data, CAIRO_FORMAT_A8, grey.width,
                                                               grey.height, static_cast<int>(grey.stride)));
  const auto append = [](void* text, const unsigned char* data, unsigned size) noexcept {
    static_cast<std::string*>(text)->append(data, data + size);
    return CAIRO_STATUS_SUCCESS;
  };
  bytes.reserve(2 * grey.span_bytes() + 4096);
  if (cairo_surface_write_to_png_stream(surface.get(), append, &bytes) != CAIRO_STATUS_SUCCESS)
    throw std::bad_alloc();

  while (true) {
    std::string path = std::filesystem::path(folder_) /
                       text_of(prefix_, "-", std::setfill('0'), std::setw(6), count_++, ".png");
    const FilePtr file(fopen(path.c_str(), "wbxe"));
    if (!file && errno == EEXIST) continue;
    if (file && fwrite(bytes.data(), bytes.size(), 1, file.get()) == 1 && fflush(file.get()) == 0)
      return path;
    const int code = errno;
    if (file) remove(path.c_str());
    throw Error(write_fault(code), "cannot save the crop ", path, ": ", g_strerror(code));
  }
}

}  // namespace keen
