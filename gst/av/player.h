#pragma once

#include <functional>

#include "gst/av/decoder.h"

namespace keen::av {

/// A playlist as one timeline, with seeking and looping.
class Player {
 public:
  Player(Playlist playlist, int stills_per_second, const Patience& patience, DirectFrames& direct);

  /// Its frame is null at the end. Throws there if a file turned out to be damaged.
  Decoder::Timed next(bool loop);
  /// Only notes the time, so that all waiting is done in `next`.
  void seek(int64_t time) { wanted_ = time; }

  /// Of the frame that `next` gave.
  const Decoder& decoder() const { return *decoder_; }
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
  const Patience& patience_;
  DirectFrames& direct_;
  std::optional<Decoder> decoder_;
  std::atomic<int64_t> duration_{-1};
  std::optional<int64_t> wanted_;
  int64_t pass_start_ = 0;  ///< where this pass of a loop lies on the timeline
  int64_t pass_position_ = 0;
  int64_t stills_ = 0;  ///< given so far in this pass
};

}  // namespace keen::av
