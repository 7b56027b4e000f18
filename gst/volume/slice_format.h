// Frames as slices of floats: `video/x-keen-slice` as it is, and each colour component of raw video.
#pragma once

#include <optional>
#include <span>

#include "gst/base/formats.h"

namespace keen {

/// Slices first, then that video.
CapsPtr slice_caps(Formats video);

class SliceFormat {
 public:
  /// Throws if the frame is past the limits.
  explicit SliceFormat(const GstCaps* caps);

  bool is_video() const { return video_.has_value(); }
  /// Alpha is not one.
  int components() const {
    return video_ ? std::min(3, static_cast<int>(video_->info.finfo->n_components)) : 1;
  }
  Rect bounds(int component) const;
  /// The value of white; 255 for floats.
  float white() const { return video_ ? static_cast<float>((1 << video_->info.finfo->depth[0]) - 1) : 255; }
  /// How many slices the stream says that it has; 0 if it does not.
  int promised_slices() const { return slices_; }
  GstClockTime frame_duration() const { return duration_; }

  /// Throws if the buffer is too small.
  std::vector<float> read(GstBuffer* frame, int component) const;
  /// A buffer with that frame's description and what `write` leaves alone, but none of its memory.
  BufferPtr stand_in_for(GstBuffer* frame) const;
  /// Rounds to the samples of video. The buffer is a stand-in, or empty.
  void write(std::span<const float> values, GstBuffer* frame, int component) const;

 private:
  std::optional<VideoFormat> video_;
  Rect bounds_;
  int slices_ = 0;
  GstClockTime duration_ = GST_CLOCK_TIME_NONE;
};

}  // namespace keen
