// A frame as levels, in one channel or three.
#pragma once

#include <array>

#include "kernels/inspect/base/planes.h"

namespace keen {

/// What the levels of a frame mean.
struct Tones {
  int depth = 8;
  int black = 0, white = kWhite;
  bool estimated = false;  ///< nothing states the depth
};

/// The luma of a frame, on the host. It owns nothing.
struct Luma {
  Plane levels;
  Plane ignored;    ///< not zero where pixels are not to be inspected; may have no pixels
  int quantum = 1;  ///< the levels between two sample values
};

/// A frame on the host, to learn from.
struct Still {
  std::vector<Samples> channels;
  Tones tones;
  std::shared_ptr<const Image> mask;

  int channel_count() const { return static_cast<int>(channels.size()); }
  Rect bounds() const { return channels[0].plane().bounds(); }
  Luma luma() const {
    return {channels[0].plane(), mask_plane(mask.get(), channels[0].height), quantum_of(tones.depth)};
  }
};

/// What a recipe holds of the frames themselves, whatever the method.
struct Camera {
  int taught_frames = 0;      ///< 0 if the recipe comes from the frame being judged
  int width = 0, height = 0;  ///< that frames must have; 0 for any
  int depth = 8, channels = 1;
  Samples column_gains;  ///< one row, or none: each gain less one
};

/// Its planes lie where the executor works, in a replicated border.
class Picture {
 public:
  /// For the frames that follow. Empty gains change nothing.
  void set_column_gains(const Executor& executor, const Samples& gains) {
    gains_ = gains.empty() ? Plane{} : gain_memory_.assign(executor, gains.plane());
  }
  /// A mosaic must have been `inset`.
  void read(const Executor& executor, const LumaSource& source, int depth, int channels);
  void load(const Executor& executor, const Still& still);

  const Plane& operator[](int channel) const { return planes_[channel]; }
  int channels() const { return channels_; }
  const Tones& tones() const { return tones_; }

  /// Of the samples that were read, if they have over 8 bits. This and the rest wait for the GPU.
  SampleRange sample_range(const Executor& executor) const;
  Still download(const Executor& executor, std::shared_ptr<const Image> mask = {}) const;
  /// A defect and as much of its surroundings as lies within `bounds`, in grey or RGB.
  std::shared_ptr<const Image> crop(const Executor& executor, const Rect& box, const Rect& bounds) const;

 private:
  void shape(const Executor& executor, int width, int height, int channels);
  void demosaic(const Executor& executor, const LumaSource& source, int depth);
  void even_out_columns(const Executor& executor) const;

  int channels_ = 1;
  Tones tones_;
  std::array<DeviceArray<>, kMaxChannels> memory_;
  std::array<Plane, kMaxChannels> planes_;
  DeviceArray<> mosaic_memory_;
  DeviceArray<SampleRange> range_;
  Plane gains_;
  WorkPlane gain_memory_;
};

}  // namespace keen
