#include "gst/av/tiff_file.h"

#include "common/error.h"
#include "gst/av/memory_file.h"

namespace keen::av {

TiffFile::TiffFile(Demuxer& demuxer, Playlist::Kind kind) : name_(demuxer.name()) {
  std::optional<MemoryFile> copy;  // libtiff seeks
  if (kind == Playlist::Kind::pipe || kind == Playlist::Kind::url) {
    copy.emplace(name_);
    while (const AVPacket* packet = demuxer.read()) copy->append(std::span(packet->data, packet->size));
  }
  if (!demuxer.shortfall().empty()) refuse(demuxer.shortfall());
  const std::unique_ptr<TIFFOpenOptions, FreeWith<TIFFOpenOptionsFree>> options(
      allocated(TIFFOpenOptionsAlloc()));
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), note_error, this);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), note_warning, this);
  const std::string path = copy ? copy->path() : name_;
  // "m" forbids mapping, under which a file that is shortened meanwhile would kill the process.
  tiff_.reset(TIFFOpenExt(path.c_str(), "rm", options.get()));
  check(tiff_ != nullptr);
}

int TiffFile::note_error(TIFF*, void* self, const char* module, const char* format, va_list arguments) {
  auto& file = *static_cast<TiffFile*>(self);
  file.last_error_ = take_string(g_strdup_vprintf(format, arguments));
  file.damaged_ |= module && g_str_has_prefix(module, "Fax");
  return 1;
}

/// Most warnings are of tags. The JPEG and fax decoders warn of data that they could not decode, and go on.
int TiffFile::note_warning(TIFF* tiff, void* self, const char* module, const char* format,
                           va_list arguments) {
  if (!module || !(g_str_equal(module, "JPEGLib") || g_str_has_prefix(module, "Fax"))) return 1;
  static_cast<TiffFile*>(self)->damaged_ = true;
  return note_error(tiff, self, module, format, arguments);
}

void TiffFile::check(bool worked) {
  if (!worked || damaged_) refuse(last_error_.empty() ? "it is cut short" : last_error_);
  last_error_.clear();
}

void TiffFile::refuse(const std::string& why) const {
  throw Error(Fault::decode, "could not read the picture \"", name_, "\": ", why);
}

}  // namespace keen::av
