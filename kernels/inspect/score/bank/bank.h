// Finds the strongest response of the detector bank in each cell.
#pragma once

#include "kernels/inspect/score/bank/table.h"
#include "kernels/inspect/score/score_map.h"

namespace keen {

/// A detector, as calibrated.
struct ScaledDetector {
  Shape shape = Shape::point;
  int slope = 0;
  int16_t gain = kQ15One;  ///< to the scale of the map's most sensitive one
  int unit = 0;            ///< the response to a defect of 2^15 levels
};

/// One map of one channel, with its detectors.
struct DetectorMap {
  MapName name = kResidualMap;
  Plane map;
  Plane peaks;  ///< for each cell, or each sample where those are larger
  Plane sized;  ///< a map of the same samples, whose size the limit follows
  int shift_x = 0, shift_y = 0;
  bool runs_down = false;
  bool one_sided = false;  ///< only a rise counts

  int limit = 1;        ///< the peak that scores `kScoreAtLimit`, above the base
  int usual_size = 1;   ///< of the map's samples, in sixteenths
  int min_size = 0;     ///< that rounding alone gives
  int base_weight = 0;  ///< the response of good material, in sizes
  int count = 0;
  ScaledDetector detectors[kMaxDetectorsOnAMap];

  KEEN_HD bool has_lines() const { return detectors[0].shape == Shape::line; }
  /// How many rows above and below a sample its detectors may read.
  KEEN_HD int radius_in_rows() const { return !has_lines() ? 1 : runs_down ? kLineRadius : 2 * kLineRadius; }
  /// The base-2 logarithms of the samples in a cell, and of the cells in a sample.
  KEEN_HD int group_x() const { return std::max(0, kCellShift - shift_x); }
  KEEN_HD int group_y() const { return std::max(0, kCellShift - shift_y); }
  KEEN_HD int spread_x() const { return std::max(0, shift_x - kCellShift); }
  KEEN_HD int spread_y() const { return std::max(0, shift_y - kCellShift); }
};

/// How far a line lies to the side, `along` samples from its middle.
KEEN_HD int line_aside(int along, int slope) {
  const int size = (magnitude(along * slope) + 2) >> 2;
  return along * slope < 0 ? -size : size;
}

/// The same, in samples of memory.
inline ptrdiff_t offset_on_line(const DetectorMap& layer, int along, int slope) {
  const ptrdiff_t stride = layer.map.stride / 2, aside = line_aside(along, slope);
  return layer.runs_down ? along * stride + aside : aside * stride + along;
}

KEEN_HD int response_at(const DetectorMap& layer, const ScaledDetector& detector, int x, int y) {
  if (detector.shape == Shape::point) return level_at(layer.map, x, y);
  int sum = 0;
  KEEN_UNROLL
  for (int i = 0; i < 9; ++i) {
    const int along = i - kLineRadius, aside = line_aside(along, detector.slope);
    sum += detector.shape == Shape::spot
               ? (1 + i % 3 % 2) * (1 + i / 3 % 2) * level_at(layer.map, x + i % 3 - 1, y + i / 3 - 1)
           : layer.runs_down ? level_at(layer.map, x + aside, y + along)
                             : level_at(layer.map, x + along, y + aside);
  }
  return sum;
}

/// A response under this is of a defect with less than the least contrast.
KEEN_HD int min_response(const ScaledDetector& detector, int min_contrast) {
  return static_cast<int>(std::min<int64_t>(int64_t{min_contrast} * detector.unit >> 15, INT16_MAX));
}

KEEN_HD int peak_at(const DetectorMap& layer, int min_contrast, int x, int y) {
  int peak = 0;
  for (int i = 0; i < layer.count; ++i) {
    const ScaledDetector& detector = layer.detectors[i];
    const int response = response_at(layer, detector, x, y),
              size = layer.one_sided ? response : magnitude(response);
    if (size >= min_response(detector, min_contrast)) peak = std::max(peak, scale(size, detector.gain));
  }
  return peak;
}

struct DetectJob {
  std::span<const DetectorMap> layers;
  int min_contrast = 0;  ///< in levels
};

struct DetectKernel {
  static void reference(const DetectJob& job);
  static void simd(Sweep& sweep, const DetectJob& job);
  static void cuda(const Executor& executor, const DetectJob& job);
};

}  // namespace keen
