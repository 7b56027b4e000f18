// A copy of a frame, and the file that holds all of its samples.
#pragma once

#include <vector>

#include "gst/base/formats.h"

namespace keen {

class KeptFrame {
 public:
  /// It is a copy, so that the frame goes back to its pool, whatever the disk does.
  KeptFrame(GstBuffer* frame, const VideoFormat& format);

  size_t size() const { return format_.info.size; }
  /// PNG, or for YUV, which PNG cannot hold, Y4M.
  const char* extension() const { return GST_VIDEO_INFO_IS_YUV(&format_.info) ? ".y4m" : ".png"; }
  std::string encode() const;

 private:
  void append_row(std::string& bytes, int first_component, int components, int y, bool big_endian) const;
  std::string png() const;
  std::string y4m() const;
  int bits() const;

  VideoFormat format_;
  std::vector<Image> images_;
  Planes planes_{};
};

}  // namespace keen
