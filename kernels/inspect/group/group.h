// Gives each cell the highest score of any layer, and joins those over the threshold into components. It
// knows no method.
#pragma once

#include <vector>

#include "kernels/inspect/group/maxima.h"
#include "kernels/inspect/score/scorer.h"

namespace keen {

struct Extent {
  int left = kMaxSide, top = kMaxSide, right = -1, bottom = -1;  ///< inclusive
  int area = 0;

  KEEN_HD Rect box() const { return {left, top, right - left + 1, bottom - top + 1}; }
};

/// Places over the threshold that belong together.
struct Component {
  Extent sharp;  ///< single pixels
  Extent faint;  ///< cells in which only windows respond
  /// The highest score, then its contrast, position and sign. No two components tie, so it orders them.
  unsigned long long peak = 0;
  uint64_t pixels = 0;  ///< of the cell in which it was first found, as in `HotCell`

  KEEN_HD int score() const { return static_cast<int>(peak >> 46); }
  KEEN_HD int contrast() const { return static_cast<int>(peak >> 31) & 0x7FFF; }
  KEEN_HD bool bright() const { return (peak & 1) != 0; }
};

/// What a cell adds to a component's footprint.
struct HotCell {
  unsigned long long owner;  ///< the component's peak
  uint64_t pixels;           ///< a byte for each row; all that are judged, unless it is sharp
  int index, key;
  bool sharp;
};

inline constexpr int kLayerBits = 6;
static_assert(kMaxLayers <= 1 << kLayerBits);

KEEN_HD int score_in(int key) { return key >> kLayerBits; }
KEEN_HD int layer_in(int key) { return key & ((1 << kLayerBits) - 1); }

/// All that a frame yields besides its components. It lies where the executor works, and starts as zeros.
struct FrameSummary {
  Measurements measured;
  int top_score;  ///< of the judged rows
  int suspects;   ///< on a GPU, the cells that are looked into
  int hot_cells;
  int listed_cells;             ///< on a GPU
  int components;               ///< before the list is cut
  int min_sharp[kMaxChannels];  ///< the smallest residual of a pixel that is over the threshold
};

/// What the user asks for.
struct GroupLimits {
  int threshold = 0;     ///< in the unit of scores
  int min_contrast = 0;  ///< in levels
  int max_components = 1;
  /// Only these rows are judged. Where they end inside the plane, a component may go on beyond them.
  int first_row = 0, end_row = 0;

  bool operator==(const GroupLimits&) const = default;
};

struct GroupJob : GroupLimits {
  TileGrid cells;
  const ScoreLayer* layers = nullptr;
  int layer_count = 0;
  Residual residual;
  FrameSummary* summary = nullptr;
  const AreaMaxima* claims = nullptr;  ///< on the host, to look up many cells' claims at once
  int* keys = nullptr;                 ///< for each cell, its highest score and then the layer that gave it
  Plane grown_on;                      ///< what most defects will be grown on

  KEEN_HD const ScoreLayer& layer_of(int key) const { return layers[layer_in(key)]; }
  /// Where no part is found, all differs from the template, and none of it is reported.
  KEEN_HD bool has_defects(int top_score) const {
    return top_score >= threshold && summary->measured.fit.alignment.presence == Presence::found;
  }
};

/// What lies round a small defect. A GPU sends it unasked, since each download would take a tenth of a
/// frame's time.
struct EarlyPatch {
  static constexpr int kSide = 40;

  Rect place;
  int16_t levels[kSide][kSide];

  Plane plane() const {
    return {reinterpret_cast<uint8_t*>(const_cast<int16_t*>(levels[0])),
            sizeof levels[0],
            place.width,
            place.height,
            1,
            kLevelBits};
  }
};

struct Findings {
  FrameSummary summary{};
  std::vector<Component> components;    ///< strongest first
  std::vector<HotCell> cells;           ///< theirs, in any order, and perhaps others
  std::span<const EarlyPatch> patches;  ///< of `patched`
  Plane patched;
  int threshold = 0;  ///< at which they were grouped
};

/// What a GPU sends first, which for most frames is all.
struct FirstResults {
  FrameSummary summary;
  Component components[32];
  HotCell cells[256];
  EarlyPatch patches[6];
};

/// Memory that grouping keeps from frame to frame.
struct GroupScratch {
  DeviceArray<> sort;
  DeviceArray<int> suspects, parents;
  DeviceArray<bool> hot;
  DeviceArray<Component> cells, list;
  DeviceArray<HotCell> cell_list;
  DeviceArray<FirstResults> first_results{Placement::pinned_host};
  std::vector<int> members;
  AreaMaxima claims;
};

/// On a GPU the findings are complete only after `collect`.
struct GroupKernel {
  static void reference(const GroupJob& job, GroupScratch& scratch, Findings& findings);
  static void simd(const Executor& executor, const GroupJob& job, GroupScratch& scratch, Findings& findings);
  static void cuda(const Executor& executor, const GroupJob& job, GroupScratch& scratch, Findings& findings);
  /// Waits for the GPU.
  static void collect(const Executor& executor, int max_components, GroupScratch& scratch,
                      Findings& findings);
};

/// The keys of some rows of cells.
void score_cells(SimdLevel level, const GroupJob& job, int begin, int end);

}  // namespace keen
