#pragma once

#include <vector>

#include "gst/av/reader.h"
#include "gst/av/tiff_file.h"

namespace keen::av {

/// The pages of a TIFF file, without its thumbnails and masks.
class TiffReader final : public FrameReader {
 public:
  /// Takes over from a demuxer that has found such a file.
  TiffReader(Demuxer& demuxer, Playlist::Kind kind);

  const std::string& name() const override { return file_.name(); }
  Decoded next() override;
  int pages() const override { return static_cast<int>(pages_.size()); }
  void skip_pages(int64_t count) override { next_ += count; }

 private:
  void refuse_hidden_pages() const;

  TiffFile file_;
  std::vector<uint64_t> pages_;  ///< the offsets of their directories
  std::string break_;            ///< why the chain of directories ends too soon, or nothing
  size_t next_ = 0;
};

}  // namespace keen::av
