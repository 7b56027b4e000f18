// MPEG-TS and its like may be joined end to end. At a joint the packet counters jump, which FFmpeg calls
// corruption, and the clock may start again.
#pragma once

#include "gst/av/av.h"

namespace keen::av {

class Joints {
 public:
  /// For each packet of the stream, in order. Moves its times on so that they keep rising, and leaves it
  /// flagged as corrupt only where packets were lost with no key frame after them.
  void follow(AVPacket& packet, AVRational time_base);
  /// After a seek.
  void forget_position() { *this = {}; }

  /// Whether a loss still waits for its key frame.
  bool is_unexplained() const { return packets_of_grace_ > 0; }
  bool clock_restarted() const { return offset_ != 0; }
  /// The frame after the latest joint at which the clock did not run on, and how far it jumped ahead.
  int64_t pts_after_gap() const { return pts_after_gap_; }
  int64_t gap() const { return gap_; }

 private:
  int64_t offset_ = 0, last_dts_ = AV_NOPTS_VALUE, step_ = 0, end_ = AV_NOPTS_VALUE;
  int64_t pts_after_gap_ = AV_NOPTS_VALUE, gap_ = 0;
  int packets_of_grace_ = 0;
};

}  // namespace keen::av
