// Makes bytes of red, green and blue from levels, as networks take them.
#pragma once

#include "kernels/luma/chroma.h"

namespace keen {

struct RgbxJob {
  /// BT.601: from the colour differences, of 2^14.
  static constexpr int kRedOfRed = 22970, kGreenOfRed = -11700, kGreenOfBlue = -5638, kBlueOfBlue = 29032;

  Plane target;
  Plane luma, blue, red;  ///< the last two may have no pixels
  int black = 0;          ///< the level of it
  int gain = 512;         ///< from levels to bytes, in Q15

  KEEN_HD void at(int x, int y) const {
    const int grey = level_at(luma, x, y) - black;
    const int cb = blue.data ? 2 * level_at(blue, x, y) : 0, cr = red.data ? 2 * level_at(red, x, y) : 0;
    const auto byte = [&](int difference) {
      return static_cast<uint32_t>(clamped(scale(grey + difference, gain), 0, 255));
    };
    target.row<uint32_t>(y)[x] = byte(scale(cr, kRedOfRed)) |
                                 byte(scale(cr, kGreenOfRed) + scale(cb, kGreenOfBlue)) << 8 |
                                 byte(scale(cb, kBlueOfBlue)) << 16;
  }
};

/// Holds one frame in that form.
class RgbxImage {
 public:
  /// Queues the work. `luma` is the source's, read at that depth.
  const Plane& read(const Executor& executor, const LumaSource& source, const Plane& luma, int depth);

 private:
  DeviceArray<> differences_[2], memory_;
  Plane plane_;
};

}  // namespace keen
