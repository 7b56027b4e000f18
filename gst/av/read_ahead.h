// Decodes the next stills of a list on other threads.
#pragma once

#include <deque>
#include <future>

#include "gst/av/reader.h"

namespace keen::av {

class ReadAhead {
 public:
  ReadAhead(const Playlist& playlist, DecodeOptions& options);

  /// As `FrameReader::open`. It throws what that file's first frame would, and starts on the files after it.
  std::unique_ptr<FrameReader> open(size_t index);

 private:
  class Started;
  std::unique_ptr<Started> start(size_t index) const;

  const Playlist& playlist_;
  DecodeOptions& options_;
  const size_t threads_;
  size_t first_ = 0;  ///< the file of the first reader
  size_t largest_frame_ = 1;
  std::deque<std::future<std::unique_ptr<FrameReader>>> readers_;
};

}  // namespace keen::av
