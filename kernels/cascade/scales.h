// The sizes at which a frame is searched, and the kernel that shrinks it to all of them. Scales, steps and
// interpolation are those of OpenCV 4, so that the same windows are judged.
#pragma once

#include "kernels/cascade/model.h"
#include "kernels/luma/luma.h"

namespace keen {

struct ScaleSettings {
  double scale_factor = 1.25;
  int min_width = 30, min_height = 30;
  bool operator==(const ScaleSettings&) const = default;
};

/// A shrunken pixel lies `beyond` 256ths past a source pixel.
struct Tap {
  int32_t index, beyond;
};

struct Scale {
  float factor = 1;
  int width = 0, height = 0, stride = 0;
  int step = 1;               ///< between windows
  int columns = 0, rows = 0;  ///< of windows
  int first_row = 0;          ///< counting the rows of all larger images
  int first_tap = 0;          ///< its columns' taps, then its rows'
  size_t offset = 0;          ///< of its pixels, among those of all scales

  /// A length in this image, as whole pixels of the frame.
  int grown(int length) const { return static_cast<int>(std::lrint(static_cast<float>(length) * factor)); }
};

struct ScalePlan {
  std::vector<Scale> scales;
  std::vector<Tap> taps;
  int rows = 0;
  size_t bytes = 0;
};

/// Rows and tables are padded, so that a vector of this many items may start at any of theirs.
inline constexpr int kScalePadding = 64;

ScalePlan plan_scales(const Cascade& cascade, const Rect& frame, const ScaleSettings& settings);

struct ShrinkJob {
  Plane levels;
  const Scale* scales = nullptr;
  const Tap* taps = nullptr;
  int count = 0, rows = 0;
  uint8_t* pixels = nullptr;

  KEEN_HD const Scale& scale_with_row(int row) const {
    int index = 0;
    while (index + 1 < count && scales[index + 1].first_row <= row) ++index;
    return scales[index];
  }
};

KEEN_HD int grey_of(int level) { return std::min((level + kLevelsPerGrey / 2) / kLevelsPerGrey, 255); }

KEEN_HD uint8_t shrunken_pixel(const Plane& levels, Tap x, Tap y) {
  const auto across = [&](int row) {
    return grey_of(level_at(levels, x.index, row)) * (256 - x.beyond) +
           grey_of(level_at(levels, x.index + 1, row)) * x.beyond;
  };
  return static_cast<uint8_t>(
      (across(y.index) * (256 - y.beyond) + across(y.index + 1) * y.beyond + 0x8000) >> 16);
}

struct ShrinkKernel {
  static void reference(const ShrinkJob& job);
  static void simd(const Executor& executor, const ShrinkJob& job);
  static void cuda(const Executor& executor, const ShrinkJob& job);
};

}  // namespace keen
