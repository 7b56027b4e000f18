// Makes bytes of red, green and blue from levels, as networks take them. A dark frame is made brighter.
#pragma once

#include <array>

#include "kernels/luma/chroma.h"
#include "kernels/support/rows.h"

namespace keen {

/// Finds the gain from levels to bytes, in Q15. It follows the brightest of a grid of samples, since their
/// mean would wash out a lit face on a dark stage.
struct ExposureJob {
  static constexpr int kGrid = 64;
  /// In grey levels: where the brightest is put, unless it is brighter, or darker than the second.
  static constexpr int kBrightest = 180, kDarkest = 30;

  int count = 1;
  Plane luma;
  int black, white;  ///< levels
  int* gain;

  template <class Team>
  KEEN_HD void run(int /*row*/) const {
    const int brightest = max_of_items<Team>(kGrid * kGrid, [&](int i) {
      return level_at(luma, (2 * (i % kGrid) + 1) * luma.width / (2 * kGrid),
                      (2 * (i / kGrid) + 1) * luma.height / (2 * kGrid));
    });
    const int grey = clamped((brightest - black) * 255 / (white - black), kDarkest, kBrightest);
    if (Team::first() == 0) *gain = (255 << 15) / (white - black) * kBrightest / grey;
  }
};

struct RgbxJob {
  /// BT.601: from the colour differences, of 2^14.
  static constexpr int kRedOfRed = 22970, kGreenOfRed = -11700, kGreenOfBlue = -5638, kBlueOfBlue = 29032;

  Plane target;
  Plane luma, blue, red;      ///< the last two may have no pixels
  int black = 0;              ///< the level of it
  const int* gain = nullptr;  ///< where the executor works

  KEEN_HD void at(int x, int y) const {
    const int grey = level_at(luma, x, y) - black;
    const int cb = blue.data ? 2 * level_at(blue, x, y) : 0, cr = red.data ? 2 * level_at(red, x, y) : 0;
    const auto byte = [&](int difference) {
      return static_cast<uint32_t>(clamped(scale(grey + difference, *gain), 0, 255));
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
  std::array<DeviceArray<>, 2> differences_;
  DeviceArray<> memory_;
  DeviceArray<int> gain_;
  Plane plane_;
};

}  // namespace keen
