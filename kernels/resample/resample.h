// Rotates, shifts and zooms a plane, with bilinear interpolation and a replicated border. It is exact on
// every back end.
#pragma once

#include "common/executor.h"

namespace keen {

/// One coordinate in the source, for each pixel of the target.
struct SourceAxis {
  /// Steps are then right to a thirtieth of a pixel across the widest frame, and a vector's fit in 32 bits.
  static constexpr int kFractionBits = 20;

  int64_t origin = 0;
  int across = 0, down = 0;

  KEEN_HD int64_t at(int x, int y) const { return origin + int64_t{x} * across + int64_t{y} * down; }
  /// In 256ths, inside a source of that size.
  KEEN_HD static int clamped(int64_t place, int size) {
    return static_cast<int>(std::clamp<int64_t>(place >> (kFractionBits - 8), 0, (size - 1) * 256));
  }
};

struct ResampleJob {
  /// `map` goes from the target to the source, and may shrink by up to 64.
  ResampleJob(const Plane& source, const Plane& target, const AffineMap& map);

  template <class T>
  KEEN_HD T sample(int64_t fine_x, int64_t fine_y, int channel, int channels) const {
    const int x = SourceAxis::clamped(fine_x, source.width), y = SourceAxis::clamped(fine_y, source.height);
    const unsigned beyond_x = x & 255, beyond_y = y & 255;
    const auto blended = [&](int row) {
      const T* left = source.row<T>(row) + (x >> 8) * channels + channel;
      return left[0] * (256 - beyond_x) + left[beyond_x > 0 ? channels : 0] * beyond_x;
    };
    return static_cast<T>(
        (blended(y >> 8) * (256 - beyond_y) + blended((y >> 8) + (beyond_y > 0)) * beyond_y + 0x8000) >> 16);
  }

  Plane source, target;
  SourceAxis x_axis, y_axis;
};

struct ResampleKernel {
  static void reference(const ResampleJob& job);
  static void simd(const Executor& executor, const ResampleJob& job);
  static void cuda(const Executor& executor, const ResampleJob& job);
};

/// Calls `body.template operator()<T, kChannels>()` for the plane's samples.
template <class Body>
void with_pixel_type(const Plane& plane, Body body) {
  with_sample_type(plane, [&]<class T>(T) {
    if (plane.channels == 1) body.template operator()<T, 1>();
    if (plane.channels == 2) body.template operator()<T, 2>();
    if (plane.channels == 3) body.template operator()<T, 3>();
    if (plane.channels == 4) body.template operator()<T, 4>();
  });
}

}  // namespace keen
