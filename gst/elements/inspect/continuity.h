// Tells whether each frame follows the last with no lines lost between.
#pragma once

#include <gst/gst.h>

#include <utility>

namespace keen {

class Continuity {
 public:
  /// For a gap that an event or a change of format makes. It is reported with the next frame, or at the end.
  void note_gap(const char* cause) { noted_ = noted_ ? noted_ : cause; }
  const char* take_noted_gap() { return std::exchange(noted_, nullptr); }

  /// The cause of a gap before this frame, or null. An interval of 0 is not checked.
  const char* gap_before(GstBuffer* frame, int height, GstClockTime longest_interval) {
    if (GST_BUFFER_FLAG_IS_SET(frame, GST_BUFFER_FLAG_GAP)) note_gap("gap-flag");
    if (started_ && GST_BUFFER_IS_DISCONT(frame)) note_gap("discont");
    if (offset_jumps(frame->offset)) note_gap("offset");
    if (longest_interval > 0 && GST_CLOCK_TIME_IS_VALID(pts_) && GST_BUFFER_PTS_IS_VALID(frame) &&
        (frame->pts < pts_ || frame->pts - pts_ > longest_interval)) {
      note_gap("interval");
    }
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
  GstClockTime pts_ = GST_CLOCK_TIME_NONE;
  guint64 offset_ = GST_BUFFER_OFFSET_NONE, offset_end_ = GST_BUFFER_OFFSET_NONE;
  guint64 steps_[kUnits] = {1, 0, 0};
  unsigned units_ = (1U << kUnits) - 1;
  bool counts_ = false;  ///< some sources give every frame the same offset
};

}  // namespace keen
