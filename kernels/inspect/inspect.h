// The per-frame chain of inspection, in integers: read luma, compare each pixel with the median of four
// lattice neighbours, pool the residual, estimate the noise, and group what stands out.
// docs/inspection.md has the method.
#pragma once

#include <vector>

#include "common/device_array.h"
#include "kernels/luma/luma.h"

namespace keen {

inline constexpr int kMaxTileSide = 32;
inline constexpr int kNeighbours = 4;
/// Findings are gathered in cells of this many pixels each way.
inline constexpr int kCellSide = 8;
/// The residual is pooled in quads of 2 x 2 pixels, in units of which about 16 make a sigma.
inline constexpr int kQuadsPerCell = kCellSide / 2;
inline constexpr int kMostPooled = 127;
/// Quads are stored with a border of zeros this wide.
inline constexpr int kQuadBorder = 32;

struct Shift {
  int dx = 0, dy = 0;
};

/// A point at a fixed offset from each pixel of a tile. With pixels a, b, c and d at -1, 0, 1 and 2, the
/// weights, of 2^15, are for a - c, b, c and d. Close to b the first two are enough, and the others are 0.
struct Neighbour : Shift {
  int16_t across[4] = {};
  int16_t down[4] = {};  ///< halved, which leaves them room to make up for uneven light
};

KEEN_HD bool is_cubic(const int16_t (&weights)[4]) { return weights[2] != 0 || weights[3] != 0; }

/// What one tile is compared with. Every offset keeps the whole tile inside the plane.
struct TilePlan {
  Neighbour neighbours[kNeighbours];
  Shift edge;     ///< where the local range is read: at a neighbour, so a defect cannot raise its allowance
  Shift control;  ///< out of phase with the pattern, which shows that it is there
  int16_t slack = 0, pool_slack = 0;  ///< the share of the local range that misfit can explain; of 2^15
  int16_t gain = 0;                   ///< makes up for the noise of repeated neighbours; of 2^15
  int16_t pixels = 0;                 ///< how many are inspected
  int tile_mask = 0;                  ///< which of the masks says so
};

/// What measuring found of the material as a whole, in levels.
struct Scales {
  int outlier = 1;     ///< about three sigmas of the residual
  int edge_range = 0;  ///< a local range over this is an edge of the pattern
  int pooling = 0;     ///< from levels to pooled units; of 2^15
  bool large_cells = false;
};

struct TileGrid {
  int side = kMaxTileSide;  ///< a multiple of 8
  int width = 0, height = 0;

  KEEN_HD int columns() const { return ceil_div(width, side); }
  KEEN_HD int rows() const { return ceil_div(height, side); }
  KEEN_HD int count() const { return columns() * rows(); }
  /// Values for each pixel are kept tile by tile, in rows of `kMaxTileSide`.
  KEEN_HD size_t slot(int index) const { return static_cast<size_t>(index) * side * kMaxTileSide; }
  KEEN_HD TileGrid cells() const { return {kCellSide, width, height}; }
  KEEN_HD int index_at(int x, int y) const { return y / side * columns() + x / side; }
  KEEN_HD Rect tile(int index) const {
    const int x = index % columns() * side;
    const int y = index / columns() * side;
    return {x, y, std::min(side, width - x), std::min(side, height - y)};
  }
};

/// Taken on every fourth row, which is enough to notice that the material has changed.
struct RowSample {
  int edges = 0, outliers = 0, edge_outliers = 0;
};

/// One tile's pixels, summed up. Means are in sixteenths of a level.
struct TileSums {
  int residual = 0;  ///< the mean size, with outliers capped; -1 if the tile is flat or mostly masked
  int local = 0;     ///< the median of that over the tiles around
  int offset = 0;    ///< the signed mean, in sixteenths of a pooled unit
  int control = 0;   ///< the mean difference from the control
  RowSample sample;
};

/// The ways in which quads are pooled. windows.h defines them.
enum Pooling { kSmallSpot, kLargeSpot, kEnergy, kBarDown, kBarAcross, kBandDown, kBandAcross, kPoolings };

/// The strongest window of each kind that is centred in a cell.
struct alignas(16) CellPeaks {
  int16_t of[8];
};

struct Extent {
  int left = kMaxSide, top = kMaxSide, right = -1, bottom = -1;  ///< inclusive
  int area = 0;
};

/// Places over the threshold that belong together.
struct Component {
  Extent sharp;  ///< single pixels
  Extent faint;  ///< the centres of windows
  /// The highest score, then its contrast, position and sign. No two components tie, so it orders them.
  unsigned long long peak = 0;

  static constexpr int kScoreUnit = 32;
  KEEN_HD int score() const { return static_cast<int>(peak >> 46); }
  KEEN_HD int contrast() const { return static_cast<int>(peak >> 31) & 0x7FFF; }
  KEEN_HD bool bright() const { return (peak & 1) != 0; }
};

/// Figures for the whole frame, in sixteenths of a level.
struct FrameNoise {
  int sigma = 0;
  int median_residual = 0, good_residual = 0;  ///< of the tiles' means; the second resists large defects
  int contrast = 0;                            ///< the mean difference from the control
  int outliers = 0, edge_outliers = 0;         ///< their shares of all pixels and of edges, of 1024
  /// The value of each kind of window that scores `kUsualThreshold`, where the residual is nominal.
  int pooled[kPoolings] = {};
  /// Most tiles hold a defect. To bound the time, ghosts and windows are then not looked into.
  bool crowded = false;
};

/// All that a frame yields besides its components. It lies where the executor works.
struct FrameSummary {
  SampleRange samples;
  int suspects;  ///< on a GPU, the cells that are looked into
  int hot_cells;
  int components;  ///< before the list is cut
  FrameNoise noise;
};

struct CompareJob {
  Plane levels;
  TileGrid grid;
  const TilePlan* plans = nullptr;
  Scales scales;
  const int16_t* tile_masks = nullptr;  ///< tile slots, with all bits set where a pixel is inspected
  int16_t* excess = nullptr;            ///< tile slots, signed: the residual less what misfit explains
  int16_t* cell_excess = nullptr;       ///< the largest size of that in each cell
  Plane quads;  ///< 32-bit: the sum of four pooled residuals, plus 2^16 times their sizes
  TileSums* sums = nullptr;
};

struct PoolJob {
  Plane quads;
  TileGrid cells;
  CellPeaks* peaks = nullptr;
};

struct GroupJob {
  CompareJob compared;
  const CellPeaks* peaks = nullptr;
  int threshold = 0;     ///< in 256ths of a sigma
  int min_contrast = 0;  ///< in levels
  int quantum = 1;       ///< the levels between two sample values
  FrameNoise baseline;   ///< of good material, or zeros. The noise may not rise far above it.
  int link_distance = 8;
  int min_area = 1;
  int max_components = 1;
  /// Only these rows are judged. Where they end inside the plane, a component may go on beyond them.
  int first_row = 0, end_row = 0;
  FrameSummary* summary = nullptr;
  uint8_t* heat =
      nullptr;  ///< if wanted: each cell's strongest finding, where `kHeatOfThreshold` is a defect
};

inline constexpr int kHeatOfThreshold = 128;

struct Findings {
  FrameSummary summary{};
  std::vector<Component> components;  ///< strongest first
};

/// What a GPU sends first, which for most frames is all.
struct FirstResults {
  FrameSummary summary;
  Component components[32];
};

/// Memory that grouping keeps from frame to frame.
struct GroupScratch {
  DeviceArray<> tally, sort;
  DeviceArray<int> suspects, parents;
  DeviceArray<bool> hot;
  DeviceArray<Component> cells, list;
  DeviceArray<FirstResults> first_results{Placement::pinned_host};
  std::vector<int> stack;
  const void* clear_tally = nullptr;  ///< where a GPU has left the tally as zeros
};

struct CompareKernel {
  static void reference(const CompareJob& job);
  static void simd(const Executor& executor, const CompareJob& job);
  static void cuda(const Executor& executor, const CompareJob& job);
};

struct PoolKernel {
  static void reference(const PoolJob& job);
  static void simd(const Executor& executor, const PoolJob& job);
  static void cuda(const Executor& executor, const PoolJob& job);
};

/// Unlike other kernels it waits for the GPU, since its findings are on the host.
struct GroupKernel {
  static void reference(const GroupJob& job, GroupScratch& scratch, Findings& findings);
  static void simd(const Executor& executor, const GroupJob& job, GroupScratch& scratch, Findings& findings);
  static void cuda(const Executor& executor, const GroupJob& job, GroupScratch& scratch, Findings& findings);
};

}  // namespace keen
