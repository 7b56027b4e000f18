#include "gst/elements/inspect/crops.h"

#include <png.h>

#include <filesystem>
#include <iomanip>

#include "common/error.h"
#include "gst/base/handles.h"

namespace keen {

CropWriter::CropWriter(std::string folder, const std::string& element) : folder_(std::move(folder)) {
  make_folder();
  const std::unique_ptr<GDateTime, FreeWith<g_date_time_unref>> now(g_date_time_new_now_utc());
  prefix_ = take_string(g_date_time_format(now.get(), "%Y%m%dT%H%M%SZ-"));
  for (const char c : element) prefix_ += g_ascii_isalnum(c) ? c : '_';
}

void CropWriter::make_folder() const {
  std::error_code code;
  std::filesystem::create_directories(folder_, code);
  if (code)
    throw Error(Fault::write, "crop-location: cannot make the folder ", folder_, ": ", code.message());
}

std::string CropWriter::write(const Plane& crop) {
  make_folder();  // it may have been cleared away
  png_image png{.version = PNG_IMAGE_VERSION,
                .width = static_cast<png_uint_32>(crop.width),
                .height = static_cast<png_uint_32>(crop.height),
                .format = crop.channels == 1 ? png_uint_32{PNG_FORMAT_GRAY} : png_uint_32{PNG_FORMAT_RGB},
                .flags = PNG_IMAGE_FLAG_FAST};
  while (true) {
    std::string path = std::filesystem::path(folder_) /
                       text_of(prefix_, "-", std::setfill('0'), std::setw(6), count_++, ".png");
    const FilePtr file(fopen(path.c_str(), "wbxe"));
    if (!file && errno == EEXIST) continue;
    if (file &&
        png_image_write_to_stdio(&png, file.get(), 0, crop.data, static_cast<png_int_32>(crop.stride),
                                 nullptr) &&
        fflush(file.get()) == 0)
      return path;
    const int code = errno;
    if (file) remove(path.c_str());
    throw Error(write_fault(code), "cannot save the crop ", path, ": ", g_strerror(code));
  }
}

}  // namespace keen
