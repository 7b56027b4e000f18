// A cascade made ready for the fast paths. They work in tiles of windows, each with integral images of its
// own, so that every corner of every feature is a fixed offset from its window.
#pragma once

#include "common/device_array.h"
#include "kernels/cascade/model.h"

namespace keen {

/// Where windows are two pixels apart, a row of entries has its even columns first and then its odd ones, so
/// that neighbouring windows still read neighbouring entries.
struct TileLayout {
  int step = 1;
  int columns = 0, rows = 0;  ///< of windows; powers of two
  int width = 0, height = 0;  ///< of entries
  int stride = 0;
  int odd = 0;     ///< where a row's odd columns start
  int tilted = 0;  ///< where the tilted image starts; 0 if there is none

  KEEN_HD int at(int x, int y) const { return y * stride + (step == 2 ? (x & 1) * odd + (x >> 1) : x); }
  KEEN_HD int window_at(int column, int row) const { return row * step * stride + column; }
  KEEN_HD int entries() const { return tilted + height * stride; }
};

struct alignas(16) PackedNode {
  /// Haar: a rectangle's sum is its first and last corner less the two between. LBP: four columns, four rows.
  uint16_t corners[12];
  float weights[3];
  float threshold;
  int32_t votes[2];  ///< in fixed point, so that any order of adding gives one sum. A stump's second is 0.
};

/// The parts of a node that Haar stumps do without.
struct NodeExtras {
  uint32_t subset[8];
  int32_t next[2];  ///< among all nodes; 0 at a leaf
};

struct NodeRange {
  int begin, end;
};

struct PackedStage {
  NodeRange stumps;
  int first_triple;  ///< the stumps from here on have a third rectangle
  NodeRange trees;   ///< in Program::trees
  int32_t threshold;
};

struct Program {
  TileLayout tile;
  bool lbp = false;
  uint16_t norm_corners[4] = {};
  int norm_pixels = 0;
  int stage_count = 0;
  const PackedStage* stages = nullptr;
  const NodeRange* trees = nullptr;
  const PackedNode* nodes = nullptr;
  const NodeExtras* extras = nullptr;
};

inline constexpr int kHostTileSide = 64, kGpuTileSide = 32;
/// What a GPU's block keeps for each window beside the integral images, in 32-bit words.
inline constexpr int kGpuWordsPerWindow = 2;

class ProgramMemory {
 public:
  /// Valid until the next call.
  Program compile(const Executor& executor, const Cascade& cascade, int step);

 private:
  DeviceArray<PackedStage> stages_;
  DeviceArray<NodeRange> trees_;
  DeviceArray<PackedNode> nodes_;
  DeviceArray<NodeExtras> extras_;
};

}  // namespace keen
