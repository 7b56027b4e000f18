#pragma once

#include "gst/av/demuxer.h"
#include "gst/av/direct_frames.h"

namespace keen::av {

/// What all of a source's decoders share.
struct DecodeOptions {
  WaitLimits limits;
  int threads = 0;  ///< 0 chooses
  bool allow_damage = false;
  DirectFrames direct;
};

/// The frames of one file or URL, in order. Each has `pts` in nanoseconds.
class Decoder {
 public:
  Decoder(const std::string& name, Playlist::Kind kind, DecodeOptions& options);

  const Demuxer& demuxer() const { return demuxer_; }

  struct Timed {
    FramePtr frame;  ///< null at the end
    int64_t time = 0, duration = 0;
    bool damaged = false;
  };
  /// Damage in a still throws. A video goes on past it.
  Timed next();
  /// The first damage met so far, or nothing.
  const std::string& damage() const { return damage_; }
  /// `next` then gives a key frame, usually at or before that time.
  bool seek(int64_t time);

 private:
  static int allocate(AVCodecContext* codec, AVFrame* frame, int flags);
  void feed();
  void note_damage(const std::string& what);
  Timed timed(FramePtr frame);

  Demuxer demuxer_;
  DirectFrames& direct_;
  CodecPtr codec_;
  int64_t next_time_ = 0;
  bool seen_frame_ = false, draining_ = false;
  std::string damage_;
};

}  // namespace keen::av
