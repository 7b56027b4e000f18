#pragma once

#include <vector>

#include "gst/av/read_ahead.h"

namespace keen::av {

/// A playlist as one timeline, with seeking, looping and reconnecting.
class Player {
 public:
  /// Decodes the first frame of a file, and so throws at once if that is no picture.
  Player(Playlist playlist, int stills_per_second, DecodeOptions& options);

  /// Its frame is null at the end. Throws there if a file turned out to be damaged.
  Decoded next(bool loop);
  /// Only notes the time, so that all waiting is done in `next`.
  void seek(int64_t time);

  /// These two are of the frame that `next` gave.
  const std::string& source_name() const { return reader_->name(); }
  AVRational frame_rate() const;
  /// The first damage met so far, or nothing.
  std::string damage() const { return reader_ ? reader_->damage() : ""; }
  bool live() const { return playlist_.live(); }
  /// These two may be called from any thread. The duration of one pass is negative until known.
  bool seekable() const { return playlist_.kind != Playlist::Kind::pipe && !live(); }
  int64_t duration() const { return duration_; }

  bool is_still() const { return is_list() || !reader_->video(); }

 private:
  Decoded next_or_end(bool loop);
  Decoded reconnect(const std::string& cause);
  void check_end() const;
  Decoded next_in_pass();
  Decoded still_at(int64_t index);
  Decoded frame_at(int64_t time);
  void open(size_t index, bool in_turn = false);
  bool is_list() const { return playlist_.kind == Playlist::Kind::stills; }
  int64_t time_of_still(int64_t index) const;

  const Playlist playlist_;
  const int stills_per_second_;
  DecodeOptions& options_;
  ReadAhead ahead_{playlist_, options_};
  std::unique_ptr<FrameReader> reader_;
  size_t file_ = 0;         ///< the one that `reader_` reads
  std::vector<int> pages_;  ///< of each file; 0 until it has been opened
  int64_t all_pages_;       ///< with 1 for each of those
  Decoded first_;           ///< until it is given
  std::atomic<int64_t> duration_{-1};
  std::optional<int64_t> wanted_;
  int64_t pass_start_ = 0;  ///< where this pass of a loop, or this connection, lies on the timeline
  int64_t pass_position_ = 0;
  int64_t stills_ = 0;       ///< given so far in this pass
  bool reconnects_ = false;  ///< true once a stream of no known length has given a frame
};

}  // namespace keen::av
