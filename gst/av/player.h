#pragma once

#include <functional>

#include "gst/av/decoder.h"

namespace keen::av {

/// A playlist as one timeline, with seeking and looping.
class Player {
 public:
  /// Decodes the first frame of a file, and so throws at once if that is no picture.
  Player(Playlist playlist, int stills_per_second, DecodeOptions& options);

  /// Its frame is null at the end. Throws there if a file turned out to be damaged.
  Decoder::Timed next(bool loop);
  /// Only notes the time, so that all waiting is done in `next`.
  void seek(int64_t time);

  /// Of the frame that `next` gave.
  const Demuxer& demuxer() const { return decoder_->demuxer(); }
  /// The first damage met so far, or nothing.
  std::string damage() const { return decoder_ ? decoder_->damage() : ""; }
  AVRational frame_rate() const;
  bool live() const { return playlist_.live(); }
  /// These two may be called from any thread. The duration of one pass is negative until known.
  bool seekable() const { return playlist_.kind != Playlist::Kind::pipe && !live(); }
  int64_t duration() const { return duration_; }

 private:
  void check_end() const;
  Decoder::Timed next_in_pass();
  Decoder::Timed next_still();
  Decoder::Timed frame_at(int64_t time);
  void open(size_t index);
  int64_t time_of_still(int64_t index) const;

  const Playlist playlist_;
  const int stills_per_second_;
  DecodeOptions& options_;
  std::optional<Decoder> decoder_;
  Decoder::Timed first_;  ///< until it is given
  std::atomic<int64_t> duration_{-1};
  std::optional<int64_t> wanted_;
  int64_t pass_start_ = 0;  ///< where this pass of a loop lies on the timeline
  int64_t pass_position_ = 0;
  int64_t stills_ = 0;  ///< given so far in this pass
};

}  // namespace keen::av
