#include "gst/av/tiff_reader.h"

#include <cstring>

#include "common/error.h"
#include "gst/av/orientation.h"
#include "gst/av/tiff_page.h"

namespace keen::av {

TiffReader::TiffReader(Demuxer& demuxer, Playlist::Kind kind) : file_(demuxer, kind) {
  refuse_hidden_pages();
  const uint64_t first = TIFFCurrentDirOffset(file_.get());
  while (true) {
    if (!(file_.field<uint32_t>(TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)))
      pages_.push_back(TIFFCurrentDirOffset(file_.get()));
    if (TIFFLastDirectory(file_.get())) break;
    if (!TIFFReadDirectory(file_.get())) {
      break_ = text_of("page ", pages_.size() + 1, " is missing or damaged");
      break;
    }
  }
  if (pages_.empty() && break_.empty()) pages_.push_back(first);
}

/// These kinds of file keep pictures where TIFF's own directories do not lead.
void TiffReader::refuse_hidden_pages() const {
  constexpr uint32_t kMetaMorphPlanes = 33629;
  uint32_t planes = 0;
  const void* table = nullptr;
  if (TIFFFindField(file_.get(), kMetaMorphPlanes, TIFF_ANY) &&
      TIFFGetField(file_.get(), kMetaMorphPlanes, &planes, &table) && planes > 1)
    file_.refuse("MetaMorph stacks are not read; save it as a TIFF with pages");
  if (file_.field<const uint8_t*>(TIFFTAG_DNGVERSION)) file_.refuse("DNG raw files are not read");
  const char* about = nullptr;
  TIFFGetField(file_.get(), TIFFTAG_IMAGEDESCRIPTION, &about);
  const char* images =
      about && g_str_has_prefix(about, "ImageJ=") ? std::strstr(about, "\nimages=") : nullptr;
  if (images && std::strtol(std::strchr(images, '=') + 1, nullptr, 10) > 1 && TIFFLastDirectory(file_.get()))
    file_.refuse("ImageJ stacks with one directory for all slices are not read; save it as OME-TIFF");
}

Decoded TiffReader::next() {
  if (next_ >= pages_.size()) {
    if (!break_.empty()) file_.refuse(break_);
    return {};
  }
  file_.check(TIFFSetSubDirectory(file_.get(), pages_[next_++]));
  Decoded page = read_page(file_);
  page.orientation = exif_orientation(file_.field<uint16_t>(TIFFTAG_ORIENTATION));
  return page;
}

}  // namespace keen::av
