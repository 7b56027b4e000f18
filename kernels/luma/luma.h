// Reads the luma of any format into one layout, which all analysers work on.
#pragma once

#include "common/device_array.h"

namespace keen {

/// Luma of any depth is worked on as 14-bit levels, which leave room for interpolation to overshoot.
inline constexpr int kLevelBits = 14;
inline constexpr int kLevelsPerGrey = 1 << (kLevelBits - 8);
/// Levels are stored with a replicated border this wide.
inline constexpr int kLevelBorder = 2;

/// Where a YUV frame keeps one of its colour differences.
struct ChromaPlane {
  Plane plane;
  int channel = 0;
  int halvings_x = 0, halvings_y = 0;
  int left = 0, top = 0;  ///< the pixels of its first sample that lie before the luma's first
  bool centred = false;   ///< the samples are signed levels already
};

/// How a Bayer filter lies over a plane of samples.
struct Mosaic {
  bool present = false;
  int red_x = 0, red_y = 0;  ///< of the first red sample

  /// Over a part of the plane that starts there.
  Mosaic from(int x, int y) const { return present ? Mosaic{true, (red_x ^ x) & 1, (red_y ^ y) & 1} : *this; }
  bool operator==(const Mosaic&) const = default;
};

/// Where a frame keeps its luma, or the colours that make it.
struct LumaSource {
  Plane plane;
  bool rgb = false;
  int channel[3] = {0, 0, 0};  ///< of luma, or of red, green and blue
  bool big_endian = false;
  int bit_depth = 0;      ///< the bits in use in 16-bit samples; 0 if only their values can tell
  ChromaPlane chroma[2];  ///< blue and red, if the frame is YUV

  bool limited_range = false;  ///< black is 16 and white 235, of 255
  Mosaic mosaic;

  bool is_yuv() const { return chroma[0].plane.width > 0; }
  bool has_colour() const { return rgb || is_yuv() || mosaic.present; }
  /// The samples at each edge that give no pixel: those of a mosaic lack neighbours there.
  int rim() const { return mosaic.present ? 1 : 0; }
  /// The pixels within the rim, or with -1 the samples that such pixels are made from.
  LumaSource inset(int sign = 1) const {
    LumaSource part = *this;
    part.plane = plane.crop(plane.bounds().grown(-sign * rim()));
    part.mosaic = mosaic.from(rim(), rim());
    return part;
  }
};

/// What reading a frame shows of the depth of its samples. Only those of over 8 bits count.
struct SampleRange {
  uint32_t bits;        ///< the OR of them all
  uint32_t over_white;  ///< the pixels with one that is too large for the depth
};

struct LumaJob {
  LumaSource source;
  int depth = 8;  ///< the bits of a sample that span black to white
  Plane levels;
  SampleRange* range = nullptr;  ///< starts as zeros
};

struct LumaKernel {
  static void reference(const LumaJob& job);
  static void simd(const Executor& executor, const LumaJob& job);
  static void cuda(const Executor& executor, const LumaJob& job);
};

inline constexpr int kLumaWeights[] = {77, 150, 29};  // BT.601, of 256

/// The level of a pixel. Its samples are ORed into `sample_bits`.
KEEN_HD int level_of(const LumaSource& source, int depth, int x, int y, uint32_t& sample_bits) {
  const auto sample = [&](int index) {
    int value = source.plane.sample(x, y, source.channel[index]);
    if (source.big_endian) value = (value & 255) << 8 | value >> 8;
    sample_bits |= value;
    return value;
  };
  constexpr int kRed = kLumaWeights[0], kGreen = kLumaWeights[1], kBlue = kLumaWeights[2];
  const int weighted =
      source.rgb ? kRed * sample(0) + kGreen * sample(1) + kBlue * sample(2) : 256 * sample(0);
  return std::min((weighted << (kLevelBits - 8)) >> depth, (1 << kLevelBits) - 1);
}

KEEN_HD bool is_over_white(const LumaJob& job, int x, int y) {
  uint32_t bits = 0;
  level_of(job.source, job.depth, x, y, bits);
  return bits >> job.depth != 0;
}

/// Reads within the border too.
KEEN_HD int level_at(const Plane& levels, int x, int y) {
#ifdef __CUDA_ARCH__
  return __ldg(levels.row<int16_t>(y) + x);  // or every load would wait for the store before it
#else
  return levels.row<int16_t>(y)[x];
#endif
}

/// Levels with their border, aligned rows, and room for vectors to overrun on either side.
Plane level_plane(const Executor& executor, DeviceArray<>& memory, int width, int height, int spare_rows = 0);

}  // namespace keen
