// The maps are small and many, so one launch serves all that are ready: its blocks are numbered through them.
// Rows start on whole words, so samples are loaded two at a time.
#include <utility>

#include "kernels/inspect/bank/bank.h"
#include "kernels/support/launch.cuh"

namespace keen {
namespace {

constexpr int kBlockWidth = 64, kBlockHeight = 4;
constexpr int kMostPlanes = 48;

/// Which blocks work on which plane.
class BlockShares {
 public:
  void add(int width, int height) {
    columns_[count_] = ceil_div(width, kBlockWidth);
    ends_[count_] = blocks() + columns_[count_] * ceil_div(height, kBlockHeight);
    ++count_;
  }
  Grid grid() const { return {static_cast<unsigned>(blocks()), {kBlockWidth, kBlockHeight}}; }

  /// The plane of this thread, and its place there.
  __device__ int find(int& x, int& y) const {
    int plane = 0, block = static_cast<int>(blockIdx.x);
    while (block >= ends_[plane]) ++plane;
    if (plane > 0) block -= ends_[plane - 1];
    x = block % columns_[plane] * kBlockWidth + static_cast<int>(threadIdx.x);
    y = block / columns_[plane] * kBlockHeight + static_cast<int>(threadIdx.y);
    return plane;
  }

 private:
  int blocks() const { return count_ > 0 ? ends_[count_ - 1] : 0; }

  int count_ = 0;
  int ends_[kMostPlanes] = {}, columns_[kMostPlanes] = {};
};

struct MapJobs {
  MapJob of[MapKernel::kMostJobs];
};

/// Samples `2 * word` and the next.
__device__ inline unsigned pair_at(const Plane& plane, int word, int y) {
  return reinterpret_cast<const unsigned*>(plane.row<int16_t>(y))[word];
}

/// A thread makes two columns of this many samples of a map.
constexpr int kPatchRows = 4;
using MapPatch = int[kPatchRows][2];

template <Derivation kDerivation, bool kAlongX, bool kAlongY>
__device__ inline void halve(const MapJob& job, int word, int top, MapPatch& patch) {
  constexpr int kWords = kAlongX ? 4 : 1, kRows = kAlongY ? 2 * kPatchRows + 2 : kPatchRows;
  int samples[kRows][2 * kWords];
#pragma unroll
  for (int i = 0; i < kRows * kWords; ++i) {
    const int row = i / kWords, column = i % kWords;
    // What lies further out is for samples past the target's end.
    const unsigned pair =
        pair_at(job.source, kAlongX ? std::min(2 * word - 1 + column, (job.source.width + 1) / 2) : word,
                std::min(kAlongY ? 2 * top - 1 + row : top + row, job.source.height + 1));
    samples[row][2 * column] = job.pooled(kDerivation, static_cast<int16_t>(pair));
    samples[row][2 * column + 1] = job.pooled(kDerivation, static_cast<int>(pair) >> 16);
  }
#pragma unroll
  for (int i = 0; i < 2 * kPatchRows; ++i) {
    const int y = i / 2, x = i % 2;
    const auto column = [&](int at) {
      if constexpr (kAlongY) {
        return MapJob::binomial(samples[2 * y][at], samples[2 * y + 1][at], samples[2 * y + 2][at],
                                samples[2 * y + 3][at]);
      } else {
        return samples[y][at];
      }
    };
    if constexpr (kAlongX) {
      patch[y][x] =
          MapJob::binomial(column(2 * x + 1), column(2 * x + 2), column(2 * x + 3), column(2 * x + 4));
    } else {
      patch[y][x] = column(x);
    }
  }
}

__global__ void __launch_bounds__(kBlockWidth* kBlockHeight)
    map_kernel(const __grid_constant__ MapJobs jobs, const __grid_constant__ BlockShares shares) {
  using enum Derivation;
  int word = 0, band = 0;
  const MapJob& job = jobs.of[shares.find(word, band)];
  const int left = 2 * word, top = kPatchRows * band;
  if (!job.target.bounds().contains(left, top)) return;
  MapPatch patch;
  if (job.derivation == pooled) {
    halve<pooled, true, true>(job, word, top, patch);
  } else if (job.derivation == sizes) {
    halve<sizes, true, true>(job, word, top, patch);
  } else if (job.derivation != halved) {
#pragma unroll
    for (int i = 0; i < 2 * kPatchRows; ++i) patch[i / 2][i % 2] = job.ridge_at(left + i % 2, top + i / 2);
  } else if (job.along_x && job.along_y) {
    halve<halved, true, true>(job, word, top, patch);
  } else {
    job.along_x ? halve<halved, true, false>(job, word, top, patch)
                : halve<halved, false, true>(job, word, top, patch);
  }
  // The border stays zero.
  const bool both = left + 1 < job.target.width;
#pragma unroll
  for (int y = 0; y < kPatchRows; ++y) {
    if (top + y < job.target.height)
      reinterpret_cast<unsigned*>(job.target.row<int16_t>(top + y))[word] =
          __byte_perm(patch[y][0], both ? patch[y][1] : 0, 0x5410);
  }
}

/// The samples of a map that one thread scans: those of a cell, and at least a word.
template <MapName kMap>
struct CellOf {
  static constexpr int kColumns = 1 << std::max(0, kCellShift - kMapSpecs[kMap].shift_x);
  static constexpr int kWords = (kColumns + 1) / 2,
                       kRows = 1 << std::max(0, kCellShift - kMapSpecs[kMap].shift_y);
  static constexpr bool kRunsDown = kMapSpecs[kMap].runs_down();
};

/// Raises the peaks of a cell's even and odd columns to a detector's. With a bias no sample is negative, so a
/// plain sum of words sums both halves. The offsets are constants, so detectors share their loads.
template <MapName kMap, Shape kShape, int kSlope>
__device__ inline void detect(const Plane& map, const Scan& scan, const ScaledDetector& detector,
                              int min_contrast, int first_word, int top, int (&peaks)[2]) {
  using Cell = CellOf<kMap>;
  constexpr unsigned kBias = kMap == kResidualMap ? 0x8000 : kMostPooled, kBoth = 0x10001;
  constexpr unsigned kZero = kBias * (kShape == Shape::spot ? 16 : kShape == Shape::line ? 9 : 1);
  unsigned high = kZero * kBoth, low = high;
#pragma unroll
  for (int i = 0; i < Cell::kWords * Cell::kRows; ++i) {
    const int word = first_word + i % Cell::kWords, y = top + i / Cell::kWords;
    const auto at = [&](int dx, int dy) {
      const auto biased = [&](int step) {
        return (pair_at(map, word + step, y + dy) ^ 0x8000 * kBoth) - (0x8000 - kBias) * kBoth;
      };
      return dx % 2 == 0 ? biased(dx / 2) : __funnelshift_r(biased(dx >> 1), biased((dx >> 1) + 1), 16);
    };
    unsigned sum = kShape == Shape::point ? at(0, 0) : 0;
#pragma unroll
    for (int j = 0; kShape != Shape::point && j < 9; ++j) {
      const int along = j - kLineReach, aside = line_aside(along, kSlope);
      sum += kShape == Shape::spot ? (1 + j % 3 % 2) * (1 + j / 3 % 2) * at(j % 3 - 1, j / 3 - 1)
             : Cell::kRunsDown     ? at(aside, along)
                                   : at(along, aside);
    }
    const unsigned inside = y >= map.height || 2 * word >= map.width ? 0
                            : 2 * word + 1 < map.width               ? ~0U
                                                                     : 0xFFFF;
    sum = (sum & inside) | (kZero * kBoth & ~inside);
    high = __vmaxu2(high, sum), low = __vminu2(low, sum);
  }
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const auto part = [&](unsigned pair) { return static_cast<int>((pair >> 16 * half & 0xFFFF) - kZero); };
    const int size = scan.one_sided ? part(high) : std::max(part(high), -part(low));
    if (size >= least_response(detector, min_contrast))
      peaks[half] = std::max(peaks[half], scale(size, detector.gain));
  }
}

template <MapName kMap, int... kIndices>
__device__ inline void scan_cell(const Scan& scan, int min_contrast, int x, int row,
                                 std::integer_sequence<int, kIndices...>) {
  if constexpr (kDetectorsOn < kMap >> 0) {
    using Cell = CellOf<kMap>;
    const Plane map = scan.map;
    if (2 * x * Cell::kWords >= map.width) return;
    int peaks[2] = {};
    (detect<kMap, kDetectorOn<kMap, kIndices>.shape, kDetectorOn<kMap, kIndices>.slope>(
         map, scan, scan.detectors[kIndices], min_contrast, x * Cell::kWords, row * Cell::kRows, peaks),
     ...);
    if constexpr (Cell::kColumns > 1) {
      put(scan.peaks, x, row, std::max(peaks[0], peaks[1]));
    } else {
      reinterpret_cast<unsigned*>(scan.peaks.row<int16_t>(row))[x] = peaks[0] | peaks[1] << 16;
    }
  }
}

template <int... kNames>
__device__ inline void scan_any_cell(const Scan& scan, int min_contrast, int x, int row,
                                     std::integer_sequence<int, kNames...>) {
  ((scan.name == kNames
        ? scan_cell<static_cast<MapName>(kNames)>(scan, min_contrast, x, row,
                                                  std::make_integer_sequence<int, kDetectorsOn<kNames>>())
        : void()),
   ...);
}

/// A scan has all the detectors of its map. Only learning, which is on the host, leaves some out.
__global__ void __launch_bounds__(kBlockWidth* kBlockHeight, 2)
    detect_kernel(const Scan* __restrict__ scans, int min_contrast,
                  const __grid_constant__ BlockShares shares) {
  int x = 0, row = 0;
  const Scan& scan = scans[shares.find(x, row)];
  if (row < scan.peaks.height)
    scan_any_cell(scan, min_contrast, x, row, std::make_integer_sequence<int, kMaps>());
}

}  // namespace

void MapKernel::cuda(const Executor& executor, std::span<const MapJob> jobs) {
  MapJobs table;
  BlockShares shares;
  std::copy(jobs.begin(), jobs.end(), table.of);
  for (const MapJob& job : jobs)
    shares.add(ceil_div(job.target.width, 2), ceil_div(job.target.height, kPatchRows));
  if (!jobs.empty()) launch(executor, shares.grid(), map_kernel, table, shares);
}

void DetectKernel::cuda(const Executor& executor, const DetectJob& job) {
  BlockShares shares;
  for (const Scan& scan : job.on_host)
    shares.add(ceil_div(scan.map.width, std::max(2, 1 << scan.group_x())), scan.peaks.height);
  launch(executor, shares.grid(), detect_kernel, job.scans, job.min_contrast, shares);
}

}  // namespace keen
