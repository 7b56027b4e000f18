// Frames as slices of floats: `video/x-keen-slice` as it is, and each channel of raw video.
#pragma once

#include "common/executor.h"
#include "gst/base/formats.h"

namespace keen {

/// Slices first, then that video.
CapsPtr slice_caps(Formats video, Memories memories = Memories::host);

class SliceFormat {
 public:
  /// Throws if the frame is past the limits.
  explicit SliceFormat(const GstCaps* caps);

  const VideoFormat& frame() const { return frame_; }
  bool is_video() const { return !frame_.floats; }
  /// The colour components come first. A fourth channel is alpha or padding.
  int channels() const { return static_cast<int>(channels_.size()); }
  Rect bounds(int channel) const {
    return frame_.area_in_plane(frame_.bounds(), channels_[channel].component);
  }
  size_t area(int channel) const {
    return static_cast<size_t>(bounds(channel).width) * bounds(channel).height;
  }
  /// The value of white; 255 for floats.
  float white() const { return static_cast<float>((1 << frame_.info.finfo->depth[0]) - 1); }
  /// How many slices the stream says that it has; 0 if it does not.
  int promised_slices() const { return slices_; }

  /// The planes and the values both lie where the executor works.
  void read(const Executor& executor, const Planes& planes, int channel, float* values) const;
  /// Rounds to the samples of video.
  void write(const Executor& executor, float* values, const Planes& planes, int channel) const;

 private:
  struct Channel {
    int component, index;  ///< that is shaped like it, and its place among that one's samples
  };

  VideoFormat frame_;
  std::vector<Channel> channels_;
  int slices_ = 0;
};

}  // namespace keen
