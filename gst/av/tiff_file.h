// A file that libtiff has open, with its faults turned into errors that name the file.
#pragma once

#include <tiffio.h>

#include "gst/av/demuxer.h"
#include "gst/base/handles.h"

namespace keen::av {

class TiffFile {
 public:
  TiffFile(Demuxer& demuxer, Playlist::Kind kind);
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;

  TIFF* get() const { return tiff_.get(); }
  const std::string& name() const { return name_; }

  /// Of the current directory. Zero if it is absent and has no default.
  template <class T>
  T field(uint32_t tag) const {
    T value{};
    TIFFGetFieldDefaulted(get(), tag, &value);
    return value;
  }

  /// After a call to libtiff. Throws if that failed, or had to make up pixels.
  void check(bool worked);
  [[noreturn]] void refuse(const std::string& why) const;

 private:
  static int note_error(TIFF*, void* self, const char* module, const char* format, va_list arguments);
  static int note_warning(TIFF*, void* self, const char* module, const char* format, va_list arguments);

  std::string name_, last_error_;
  bool damaged_ = false;
  std::unique_ptr<TIFF, FreeWith<TIFFClose>> tiff_;
};

}  // namespace keen::av
