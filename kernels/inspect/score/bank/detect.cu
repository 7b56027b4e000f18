// A thread scans a cell's rows with all detectors of a map. Their offsets are constants, so they share their
// loads. All that a thread needs to start comes with the launch, so it waits for memory only once.
#include <utility>

#include "kernels/inspect/base/pooled.cuh"
#include "kernels/inspect/base/runs.cuh"
#include "kernels/inspect/score/bank/sizes.h"

namespace keen {
namespace {

/// Those of three channels.
constexpr int kMaxInALaunch = 36, kMaxGauges = 2 * kDetectors;

struct Gauge {
  int16_t minimum = 0, gain = 0;

  __device__ int peak(int size) const { return size >= minimum ? scale(size, gain) : 0; }
};

struct DetectorMaps {
  struct One {
    const int16_t* map;
    int16_t* peaks;
    int stride, peak_stride;  ///< in samples
    int width, height;
    MapName name;
    int first_gauge;
  } of[kMaxInALaunch] = {};
  Gauge gauges[kMaxGauges];
  BlockShares<kMaxInALaunch> shares;
};

template <MapName kMap>
struct Layout {
  /// The samples of a cell.
  static constexpr int kColumns = 1 << std::max(0, kCellShift - kMapSpecs[kMap].shift_x),
                       kRows = 1 << std::max(0, kCellShift - kMapSpecs[kMap].shift_y);
  static constexpr bool kRunsDown = kMapSpecs[kMap].runs_down(), kOneSided = is_energy(kMap);
  static constexpr bool kHasLines = kDetectorOn<kMap, 0>.shape == Shape::line;
  /// Across a thread's share. Lines take many registers.
  static constexpr int kWords = kHasLines ? (kColumns + 1) / 2 : 4, kCells = 2 * kWords / kColumns;
};

/// The samples round a thread's share, biased.
template <MapName kMap>
class MapSamples {
 public:
  __device__ MapSamples(const DetectorMaps::One& layer, int left, int top)
      : first_(layer.map + ptrdiff_t{top} * layer.stride + left), stride_(layer.stride) {}

  __device__ Pair at(int x, int y) const {
    return x % 2 == 0 ? word(x / 2, y) : straddling(word(x >> 1, y), word((x >> 1) + 1, y));
  }

 private:
  __device__ Pair word(int index, int y) const {
    const int16_t* row = first_ + y * stride_;
    const Pair pair = !Layout<kMap>::kHasLines && index >= 0 && index < 4
                          ? aligned_run_at<4>(row).pairs[index & 3]
                          : aligned_run_at<1>(row + 2 * index).pairs[0];
    return kMap == kResidualMap ? pair ^ 0x8000 * kBoth : biased(pair);
  }

  const int16_t* first_;
  ptrdiff_t stride_;
};

/// Raises the peaks of a thread's cells to one detector's. `columns` and `rows` of its samples lie in the
/// map.
template <MapName kMap, Shape kShape, int kSlope>
__device__ inline void detect(const MapSamples<kMap>& samples, Gauge gauge, int columns, int rows,
                              int (&peaks)[Layout<kMap>::kCells]) {
  using Cell = Layout<kMap>;
  constexpr Pair kZero = (kMap == kResidualMap ? 0x8000 : kBias * weight_of(kShape)) * kBoth;
  Pair sizes[Cell::kWords];
#pragma unroll
  for (int word = 0; word < Cell::kWords; ++word) {
    Pair high = kZero, low = kZero;
#pragma unroll
    for (int y = 0; y < Cell::kRows; ++y) {
      const auto at = [&](int dx, int dy) { return samples.at(2 * word + dx, y + dy); };
      const auto across = [&](int dy) { return at(-1, dy) + at(1, dy) + 2 * at(0, dy); };
      Pair sum = at(0, 0);
      if constexpr (kShape == Shape::spot) sum = across(-1) + across(1) + 2 * across(0);
#pragma unroll
      for (int along = 1; kShape == Shape::line && along <= kLineRadius; ++along) {
        const int aside = line_aside(along, kSlope);
        sum +=
            Cell::kRunsDown ? at(aside, along) + at(-aside, -along) : at(along, aside) + at(-along, -aside);
      }
      // A point outside is zero anyway.
      if (kShape != Shape::point && y > 0 && y >= rows) sum = kZero;
      high = __vmaxu2(high, sum), low = __vminu2(low, sum);
    }
    sizes[word] = (Cell::kOneSided ? high - kZero : __vmaxu2(high - kZero, kZero - low)) &
                  bits_before(2 * word, columns);
  }
#pragma unroll
  for (int cell = 0; cell < Cell::kCells; ++cell) {
    int size =
        cell % 2 == 0 ? low_of(sizes[cell / 2 % Cell::kWords]) : high_of(sizes[cell / 2 % Cell::kWords]);
    if constexpr (Cell::kColumns > 1) {
      Pair both = 0;
#pragma unroll
      for (int i = 0; i < Cell::kColumns / 2; ++i)
        both = __vmaxu2(both, sizes[cell * Cell::kColumns / 2 + i]);
      size = std::max(low_of(both), high_of(both));
    }
    peaks[cell] = std::max(peaks[cell], gauge.peak(size));
  }
}

template <MapName kMap, int... kIndices>
__device__ inline void detect_cells(const DetectorMaps& layers, const DetectorMaps::One& layer, int x,
                                    int row, std::integer_sequence<int, kIndices...>) {
  using Cell = Layout<kMap>;
  const int left = 2 * Cell::kWords * x, top = row * Cell::kRows;
  if (left >= layer.width || top >= layer.height) return;
  const MapSamples<kMap> samples(layer, left, top);
  int peaks[Cell::kCells] = {};
  (detect<kMap, kDetectorOn<kMap, kIndices>.shape, kDetectorOn<kMap, kIndices>.slope>(
       samples, layers.gauges[layer.first_gauge + kIndices], layer.width - left, layer.height - top, peaks),
   ...);
  int16_t* out = layer.peaks + ptrdiff_t{row} * layer.peak_stride + x * Cell::kCells;
  if constexpr (Cell::kCells == 1) {
    *out = static_cast<int16_t>(peaks[0]);
  } else {
    put_run({reinterpret_cast<uint8_t*>(out), 0, Cell::kCells, 1}, 0, 0,
            run_of<Cell::kCells / 2>([&](int i) { return peaks[i]; }));
  }
}

/// Calls `body(map)` with the name as a constant, if that map has detectors of the kind.
template <bool kLines, int kMap = 0, class Body>
KEEN_HD void with_map(MapName name, Body body) {
  if constexpr (kMap < kMaps) {
    if constexpr (0 < kDetectorsOn<kMap>) {
      if constexpr (Layout<static_cast<MapName>(kMap)>::kHasLines == kLines) {
        if (name == kMap) return body(std::integral_constant<MapName, static_cast<MapName>(kMap)>());
      }
    }
    with_map<kLines, kMap + 1>(name, body);
  }
}

template <bool kLines>
__global__ void __launch_bounds__(kBlockColumns* kBlockRows, kLines ? 5 : 8)
    detect_kernel(const __grid_constant__ DetectorMaps layers) {
  int x = 0, row = 0;
  const DetectorMaps::One& layer = layers.of[layers.shares.find(x, row)];
  with_map<kLines>(layer.name, [&](auto map) {
    detect_cells<map.value>(layers, layer, x, row,
                            std::make_integer_sequence<int, kDetectorsOn<map.value>>());
  });
}

/// A layer has all the detectors of its map. Only learning, which is on the host, leaves some out.
template <bool kLines>
void detect_all(const Executor& executor, const DetectJob& job) {
  DetectorMaps layers;
  int gauges = 0;
  for (const DetectorMap& layer : job.layers) {
    if (layer.has_lines() != kLines) continue;
    layers.of[layers.shares.count()] = {layer.map.row<int16_t>(0),
                                        layer.peaks.row<int16_t>(0),
                                        static_cast<int>(layer.map.stride / 2),
                                        static_cast<int>(layer.peaks.stride / 2),
                                        layer.map.width,
                                        layer.map.height,
                                        layer.name,
                                        gauges};
    for (const ScaledDetector& detector : std::span(layer.detectors, layer.count))
      layers.gauges[gauges++] = {static_cast<int16_t>(min_response(detector, job.min_contrast)),
                                 detector.gain};
    layers.shares.add(ceil_div(layer.map.width, kLines ? std::max(2, 1 << layer.group_x()) : 8),
                      layer.peaks.height);
  }
  if (layers.shares.count() > 0) launch(executor, layers.shares.grid(), detect_kernel<kLines>, layers);
}

}  // namespace

void DetectKernel::cuda(const Executor& executor, const DetectJob& job) {
  detect_all<false>(executor, job);
  detect_all<true>(executor, job);
}

template void RunMedianKernel<SizeJob>::cuda(const Executor&, const SizeJob&);

}  // namespace keen
