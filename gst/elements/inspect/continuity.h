// Tells whether each frame follows the last with no lines lost between.
#pragma once

#include <gst/gst.h>

#include <deque>
#include <utility>

#include "common/numerics.h"

namespace keen {

/// Tells from timestamps that come at a steady rate that a frame is missing. Those of a camera that follows
/// the web's changing speed show nothing.
class Cadence {
 public:
  /// Takes the time since the frame before, and the duration that was stated for that one, if any.
  bool is_broken_by(GstClockTimeDiff interval, GstClockTime stated) {
    if (intervals_.empty() && GST_CLOCK_TIME_IS_VALID(stated))
      intervals_.assign(kMinSeen, static_cast<double>(stated));
    const auto now = static_cast<double>(interval);
    // Under the median, since every third frame may be lost.
    const double usual = intervals_.size() < kMinSeen ? 0 : quantile_of(intervals_, 0.3, std::identity());
    const auto on_time = std::ranges::count_if(intervals_, [&](double earlier) {
      return std::abs(std::remainder(earlier, usual)) <
             (earlier < 1.5 * usual ? kJitter : kJitter / 2) * usual;
    });
    const bool is_steady = usual > 0 && 4 * on_time > 3 * std::ssize(intervals_);
    if (intervals_.size() == kRemembered) intervals_.pop_front();
    intervals_.push_back(now);
    return is_steady && (now < 0 || now > (2 - kJitter) * usual);
  }

 private:
  /// A new rate is taken for lost frames at most eight times.
  static constexpr size_t kMinSeen = 3, kRemembered = 12;
  /// The share by which a steady camera's intervals differ, when they are stamped on arrival.
  static constexpr double kJitter = 0.25;

  std::deque<double> intervals_;
};

class Continuity {
 public:
  /// For a gap that an event or a change of format makes. It is reported with the next frame, or at the end.
  void note_gap(const char* cause) { noted_ = noted_ ? noted_ : cause; }
  const char* take_noted_gap() { return std::exchange(noted_, nullptr); }

  /// The cause of a gap before this frame, or null. With a `longest_interval` of 0, the cadence is watched.
  /// `nominal` is a frame's duration by the caps, if they give one.
  const char* gap_before(GstBuffer* frame, int height, GstClockTime longest_interval, GstClockTime nominal) {
    if (GST_BUFFER_FLAG_IS_SET(frame, GST_BUFFER_FLAG_GAP)) note_gap("gap-flag");
    if (started_ && GST_BUFFER_IS_DISCONT(frame)) note_gap("discont");
    if (offset_jumps(frame->offset)) note_gap("offset");
    if (GST_CLOCK_TIME_IS_VALID(pts_) && GST_BUFFER_PTS_IS_VALID(frame)) {
      // A frame's time goes with its height, so across a change only its stated duration tells.
      const bool same_height = std::cmp_equal(height, steps_[1]);
      if (!same_height) cadence_ = {};
      if (cadence_.is_broken_by(GST_CLOCK_DIFF(pts_, frame->pts), duration_) && longest_interval == 0)
        note_gap("interval");
      if (!same_height) cadence_ = {};
      if (longest_interval > 0 && (frame->pts < pts_ || frame->pts - pts_ > longest_interval))
        note_gap("interval");
    }
    duration_ = GST_BUFFER_DURATION_IS_VALID(frame) ? frame->duration : nominal;
    started_ = true;
    pts_ = frame->pts;
    offset_ = frame->offset;
    offset_end_ = frame->offset_end;
    steps_[1] = height;
    steps_[2] = gst_buffer_get_size(frame);
    return take_noted_gap();
  }

 private:
  static constexpr int kUnits = 3;

  /// Offsets may count frames, lines or bytes. The first step that is one of those says which.
  bool offset_jumps(guint64 offset) {
    if (offset == GST_BUFFER_OFFSET_NONE || offset_ == GST_BUFFER_OFFSET_NONE) return false;
    if (offset_end_ != GST_BUFFER_OFFSET_NONE && offset_end_ > offset_) return offset != offset_end_;
    unsigned matching = 0;
    for (int unit = 0; unit < kUnits; ++unit)
      matching |= static_cast<unsigned>(offset - offset_ == steps_[unit]) << unit;
    if ((matching & units_) == 0) return offset != offset_ || counts_;
    units_ &= matching;
    counts_ = true;
    return false;
  }

  const char* noted_ = nullptr;
  bool started_ = false;
  GstClockTime pts_ = GST_CLOCK_TIME_NONE, duration_ = GST_CLOCK_TIME_NONE;
  Cadence cadence_;
  guint64 offset_ = GST_BUFFER_OFFSET_NONE, offset_end_ = GST_BUFFER_OFFSET_NONE;
  guint64 steps_[kUnits] = {1, 0, 0};
  unsigned units_ = (1U << kUnits) - 1;
  bool counts_ = false;  ///< some sources give every frame the same offset
};

}  // namespace keen
