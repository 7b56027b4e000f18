// Turned, shrunk and enlarged views of an RGBx picture.
#pragma once

#include "common/device_array.h"
#include "kernels/resample/resample.h"
#include "kernels/support/stage.h"

namespace keen {

/// The means of 2 x 2 pixels.
struct HalveRgbxJob {
  Plane target, source;

  KEEN_HD void at(int x, int y) const {
    // The rounded mean of each byte.
    const auto mean = [](uint32_t a, uint32_t b) { return (a | b) - ((a ^ b) >> 1 & 0x7F7F7F7F); };
    const uint32_t *upper = source.row<uint32_t>(2 * y),
                   *lower = source.row<uint32_t>(std::min(2 * y + 1, source.height - 1));
    const int left = 2 * x, right = std::min(left + 1, source.width - 1);
    target.row<uint32_t>(y)[x] = mean(mean(upper[left], lower[left]), mean(upper[right], lower[right]));
  }
};

/// Many small views of one size, side by side and row by row. A GPU would take longer to start each than to
/// make it.
struct PatchesJob {
  Plane target;
  const ResampleJob* patches;
  int side;

  KEEN_HD void at(int x, int y) const {
    const ResampleJob& patch = patches[y / side * (target.width / side) + x / side];
    for (int channel = 0; channel < 4; ++channel) {
      target.row(y)[4 * x + channel] = patch.sample<uint8_t>(patch.x_axis.at(x % side, y % side),
                                                             patch.y_axis.at(x % side, y % side), channel, 4);
    }
  }
};

/// Each view is made from a half of the picture in which bilinear interpolation skips no pixel. The work is
/// only queued.
class RgbxViews {
 public:
  /// The picture must last as long as views are made of it.
  void reset(const Plane& picture) { halves_ = {picture}; }

  /// `map` goes from the view to the picture. The result may be the picture itself.
  Plane view(const Executor& executor, const Rect& size, AffineMap map, DeviceArray<>& memory);
  /// Square ones, in whole rows of so many. It may be called once between two waits for the GPU.
  Plane patches(const Executor& executor, int side, int columns, std::span<const AffineMap> maps,
                DeviceArray<>& memory);

 private:
  /// The map then goes to that half.
  Plane source_for(const Executor& executor, AffineMap& map);

  std::vector<Plane> halves_;
  std::vector<DeviceArray<>> memory_;
  DeviceArray<ResampleJob> patches_;
};

}  // namespace keen
