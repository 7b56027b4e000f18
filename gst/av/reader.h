// What the player needs of one file or URL, whichever library decodes it.
#pragma once

#include <functional>

#include "gst/av/demuxer.h"
#include "gst/av/direct_frames.h"

namespace keen::av {

/// What all of a source's readers share.
struct DecodeOptions {
  InputOptions input;
  int threads = 0;  ///< 0 chooses
  bool allow_damage = false, reconnect = false;
  DirectFrames direct;
  std::function<void(const std::string&)> warn;
};

struct Decoded {
  FramePtr frame;                  ///< null at the end
  int64_t time = 0, duration = 0;  ///< in nanoseconds
  bool damaged = false, follows_gap = false;
  const char* orientation = "rotate-0";  ///< as in GStreamer's image-orientation tag
  std::string warning;                   ///< of something in the file that was not read as it stands
};

class FrameReader {
 public:
  /// libtiff reads TIFF, and FFmpeg all else.
  static std::unique_ptr<FrameReader> open(const std::string& name, Playlist::Kind kind,
                                           DecodeOptions& options);
  virtual ~FrameReader() = default;

  /// Without a URL's password and query, so that it is fit for messages and reports.
  virtual const std::string& name() const = 0;
  /// Damage in a still throws. A video goes on past it.
  virtual Decoded next() = 0;
  /// Null for stills, whose frames have no times.
  virtual const Demuxer* video() const { return nullptr; }
  /// The first damage met so far, or nothing.
  virtual std::string damage() const { return {}; }

  /// Of a video. `next` then gives a key frame, usually at or before that time.
  virtual bool seek(int64_t /*time*/) { return false; }
  /// These two are for stills.
  virtual int pages() const { return 1; }
  virtual void skip_pages(int64_t count) {
    for (; count > 0 && next().frame;) --count;
  }
};

}  // namespace keen::av
