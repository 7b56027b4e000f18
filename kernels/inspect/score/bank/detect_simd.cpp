// Detectors keep the peaks of a row of cells in a buffer, which is narrowed to cells once. All lines of a map
// are unrolled together with their offsets as constants, so that they share their loads.
#include "kernels/support/simd_dispatch.h"

#include "kernels/inspect/score/bank/bank.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/inspect/score/bank/detect_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/support/level_lanes.inc.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {
namespace {

/// A detector's limits, as vectors.
struct Gauge {
  Levels minimum, gain;

  Gauge() = default;
  Gauge(const ScaledDetector& detector, int min_contrast)
      : minimum(all(min_response(detector, min_contrast))), gain(all(detector.gain)) {}
  HWY_INLINE Levels peak(Levels size) const { return hn::IfThenZeroElse(size < minimum, scaled(size, gain)); }
};

/// Raises `peaks` to one detector's responses in some rows.
template <Shape kShape>
void detect(const DetectorMap& layer, const ScaledDetector& detector, int min_contrast, int top, int rows,
            int16_t* peaks) {
  const ptrdiff_t stride = layer.map.stride / 2;
  ptrdiff_t offsets[kLineRadius];
  for (int along = 1; kShape == Shape::line && along <= kLineRadius; ++along)
    offsets[along - 1] = offset_on_line(layer, along, detector.slope);
  const Gauge gauge(detector, min_contrast);
  const Levels both_sides = all(layer.one_sided ? 0 : -1);
  const auto across = [](const int16_t* at)
                          HWY_ATTR { return load(at - 1) + load(at + 1) + hn::ShiftLeft<1>(load(at)); };
  const int16_t* first = layer.map.row<int16_t>(top);
  for (int x = 0, width = layer.map.width; x < width; x += kStep) {
    const int16_t* at = first + x;
    Levels high = all(0), low = high, own = high, upper = high;
    if constexpr (kShape == Shape::spot) own = across(at), upper = across(at - stride) + own;
#pragma GCC unroll 4
    for (int y = 0; y < rows; ++y, at += stride) {
      Levels response = load(at);
      if constexpr (kShape == Shape::spot) {
        const Levels below = across(at + stride), lower = own + below;
        response = upper + lower;
        own = below, upper = lower;
      } else if constexpr (kShape == Shape::line) {
        for (const ptrdiff_t offset : offsets) response += load(at + offset) + load(at - offset);
      }
      high = hn::Max(high, response), low = hn::Min(low, response);
    }
    store(hn::Max(load(peaks + x), gauge.peak(hn::Max(high, hn::And(hn::Neg(low), both_sides)))), peaks + x);
  }
}

template <MapName kMap, int kSlope>
HWY_INLINE Levels largest_on_lines(const int16_t* at, ptrdiff_t stride) {
  constexpr MapSpec kSpec = kMapSpecs[kMap];
  constexpr int kRows = 1 << std::max(0, kCellShift - kSpec.shift_y);
  Levels largest = all(0);
#pragma GCC unroll 4
  for (int y = 0; y < kRows; ++y, at += stride) {
    Levels sum = load(at);
#pragma GCC unroll 4
    for (int along = 1; along <= kLineRadius; ++along) {
      const int aside = line_aside(along, kSlope);
      const ptrdiff_t offset = kSpec.runs_down() ? along * stride + aside : aside * stride + along;
      sum += load(at + offset) + load(at - offset);
    }
    largest = y == 0 ? hn::Abs(sum) : hn::Max(largest, hn::Abs(sum));
  }
  return largest;
}

/// All detectors of a ridge map, in a whole row of cells.
template <MapName kMap>
void detect_ridges(const DetectorMap& layer, int min_contrast, int top, int16_t* peaks) {
  Gauge gauges[kDetectorsOn<kMap>];
  for (int i = 0; i < kDetectorsOn<kMap>; ++i) gauges[i] = {layer.detectors[i], min_contrast};
  const ptrdiff_t stride = layer.map.stride / 2;
  const int16_t* row = layer.map.row<int16_t>(top);
  [&]<int... kIndices>(std::integer_sequence<int, kIndices...>) HWY_ATTR {
    for (int x = 0, width = layer.map.width; x < width; x += kStep) {
      Levels peak = all(0);
      ((peak = hn::Max(peak, gauges[kIndices].peak(largest_on_lines<kMap, kDetectorOn<kMap, kIndices>.slope>(
                                 row + x, stride)))),
       ...);
      store(peak, peaks + x);
    }
  }
  (std::make_integer_sequence<int, kDetectorsOn<kMap>>());
}

/// False if the layer is not of a ridge map, or lacks some of its detectors.
template <MapName... kNames>
bool detect_ridges_of_any(const DetectorMap& layer, int min_contrast, int top, int16_t* peaks) {
  return ((layer.name == kNames && layer.count == kDetectorsOn<kNames> &&
           (detect_ridges<kNames>(layer, min_contrast, top, peaks), true)) ||
          ...);
}

/// The larger of each pair. It may work in place.
void narrow(const int16_t* peaks, int16_t* to, int count) {
  const auto larger = [](const int16_t* at) HWY_ATTR {
    const Levels pairs = load(at);
    return hn::ShiftRight<16>(
        as<int32_t>(hn::Max(pairs, as<int16_t>(hn::ShiftLeft<16>(as<int32_t>(pairs))))));
  };
  fill_row(to, count,
           [&](int x) HWY_ATTR { return narrowed(larger(peaks + 2 * x), larger(peaks + 2 * x + kStep)); });
}

}  // namespace

void peak_rows(const DetectorMap& layer, int min_contrast, int begin, int end) {
  const int width = layer.map.width, group = 1 << layer.group_y();
  int16_t* const peaks = scratch_row(round_up(width, 8 * kStep) + kStep);
  for (int row = begin; row < end; ++row) {
    const int top = row * group, rows = std::min(group, layer.map.height - top);
    if (rows < group || !detect_ridges_of_any<kRidge21, kRidge12, kRidge32, kRidge23, kRidge41, kRidge14>(
                            layer, min_contrast, top, peaks)) {
      std::fill_n(peaks, round_up(width, kStep), 0);
      for (const ScaledDetector& detector : std::span(layer.detectors, layer.count)) {
        const auto run = detector.shape == Shape::point  ? detect<Shape::point>
                         : detector.shape == Shape::spot ? detect<Shape::spot>
                                                         : detect<Shape::line>;
        run(layer, detector, min_contrast, top, rows, peaks);
      }
    }
    store(all(0), peaks + width);
    for (int i = layer.group_x() - 1; i > 0; --i)
      narrow(peaks, peaks, round_up(layer.peaks.width << i, kStep));
    int16_t* out = layer.peaks.row<int16_t>(row);
    layer.group_x() > 0 ? narrow(peaks, out, layer.peaks.width) : void(std::copy_n(peaks, width, out));
  }
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace keen {

void DetectKernel::simd(Sweep& sweep, const DetectJob& job) {
  const auto rows = KEEN_SIMD_PICK(sweep.executor().simd, peak_rows);
  for (const DetectorMap& layer : job.layers) {
    sweep.add_stage({.height = layer.peaks.height,
                     .row_bytes = layer.count * layer.map.row_bytes() << layer.group_y(),
                     .reads = {{{layer.map.data, layer.radius_in_rows(), 1 << layer.group_y()}}},
                     .run = [=, &layer](int begin, int end) { rows(layer, job.min_contrast, begin, end); }});
  }
}

}  // namespace keen
#endif
