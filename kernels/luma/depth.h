// How many bits of 16-bit samples span black to white. Cameras label 10, 12 and 14 bits as 16.
#pragma once

#include "kernels/luma/luma.h"

namespace keen {

/// The depth that the format or a setting states, or 0 if only the samples can tell.
inline int stated_depth(const LumaSource& source) {
  return source.plane.bits < 16 ? source.plane.bits : source.bit_depth;
}

/// Whether a depth is stated that samples have the bits to exceed.
inline bool can_overflow(const LumaSource& source) {
  return stated_depth(source) != 0 && stated_depth(source) < 8 * source.plane.sample_bytes();
}

/// Throws if samples with this OR do not fit.
void check_depth(uint32_t sample_bits, int depth);

/// Estimates the depth from the samples. Too great a depth would flatten the picture and hide what is in it,
/// so a few outliers, such as hot pixels, are ignored, and the depth may fall again.
class DepthEstimator {
 public:
  /// Takes the range of each frame, as read at `depth`. True if that depth may not suit the frame.
  bool needs_estimate(const SampleRange& range, int depth);

  /// The least of 10, 12, 14 and 16 bits that holds all samples but outliers, which will read as white. It
  /// falls from the `present` depth only with room to spare. If the rest of the frame is `unchanged`, all
  /// that lies well above that depth is an outlier, however much there is.
  int estimate(const Executor& executor, const LumaSource& source, int present = 0, bool unchanged = false);

 private:
  int last_needed_ = 16, last_estimate_ = 0;
  uint32_t last_over_white_ = 0;
  uint64_t frames_since_change_ = 0;
  DeviceArray<> levels_;
  DeviceArray<SampleRange> range_;
  DeviceArray<int> counts_;
};

}  // namespace keen
