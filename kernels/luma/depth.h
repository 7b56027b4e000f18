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

/// Tells the depth from the samples. Too great a one would flatten the picture and hide all that is in it, so
/// a few wild samples have no say, and the depth may fall again.
class DepthJudge {
 public:
  /// Takes the OR of each frame's samples. True if that frame should be judged, as `depth` may not suit it.
  bool doubts(uint32_t sample_bits, int depth);

  /// The least of 10, 12, 14 and 16 that holds all but wild samples, which will read as white. It falls from
  /// the `present` depth only with room to spare. Where the rest of the frame is `as_before`, all that lies
  /// well above that depth is wild, however much there is.
  int judge(const Executor& executor, const LumaSource& source, int present = 0, bool as_before = false);

 private:
  int last_needed_ = 16, last_judged_ = 0;
  uint64_t frames_since_change_ = 0;
  Scratch levels_, bits_;
};

/// Reads each frame's levels at the depth that is stated, or else judged.
class LumaReader {
 public:
  Plane read(const Executor& executor, const LumaSource& source, Scratch& memory);

 private:
  int depth_ = 10;
  DepthJudge judge_;
  Scratch bits_;
};

}  // namespace keen
