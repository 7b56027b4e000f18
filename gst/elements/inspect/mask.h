// Masks, which say what is not to be inspected.
#pragma once

#include <png.h>

#include <memory>
#include <string>

#include "common/image.h"
#include "gst/base/handles.h"

namespace keen {

class MaskFile {
 public:
  /// Reads only the header. The pixels wait until the frame is known to be of their size.
  explicit MaskFile(std::string path);
  MaskFile(const MaskFile&) = delete;
  MaskFile& operator=(const MaskFile&) = delete;

  /// The part that a region uses: in line scan, one row. Throws if the mask does not suit the frame.
  Rect area_for(const Rect& frame, const Rect& region, bool line_scan) const;
  /// One byte a pixel: 1 where the picture is neither black nor transparent. Throws if nothing is left to
  /// inspect, or if in line scan the rows differ.
  std::shared_ptr<const Image> cut(const Rect& area, bool line_scan);

 private:
  void check(int worked) const;
  Image decode();

  std::string path_;
  FilePtr file_;
  png_image png_{.version = PNG_IMAGE_VERSION};
  std::unique_ptr<png_image, FreeWith<png_image_free>> png_owner_{&png_};
  std::unique_ptr<Image> whole_;
};

}  // namespace keen
