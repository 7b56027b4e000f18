// One frame's way through the kernels, and the memory that it takes. Work may be queued before it is known to
// be wanted. It is used if it turns out to be just what is asked for, and is otherwise done again, so no
// result depends on the guess.
#pragma once

#include "kernels/inspect/group/group.h"
#include "kernels/inspect/recipe/recipe.h"
#include "kernels/inspect/score/scoring.h"

namespace keen {

/// All that a frame's levels depend on, besides its pixels.
struct Reading {
  int depth = 8, channels = 1;
  RecipePtr taught;  ///< for the gains of its columns; may be null

  bool operator==(const Reading&) const = default;
};

/// All that its findings depend on, besides its levels.
struct ScoringSetup {
  RecipePtr recipe;
  Scene scene;
  GroupLimits limits;

  bool operator==(const ScoringSetup&) const = default;
};

class InspectionPass {
 public:
  /// Before each frame. `is_crowded` says that others keep the GPU busy.
  void clear(bool is_crowded = false) { is_read_ = is_scored_ = false, is_crowded_ = is_crowded; }
  /// On a GPU these two only queue work, unless they need new tables.
  void read(const Executor& executor, const LumaSource& source, const Reading& reading);
  void score(const Executor& executor, const ScoringSetup& setup);
  /// Waits for the last `score`.
  const Findings& findings(const Executor& executor);
  /// After `findings`, in whose place it groups the same scores again.
  const Findings& findings_at(const Executor& executor, int threshold);

  const Picture& picture() const { return picture_; }
  const Scoring& scoring() const { return scoring_; }
  /// A byte for each cell, with 128 at that threshold.
  std::vector<uint8_t> download_heat(const Executor& executor, int threshold) const;

 private:
  void group(const Executor& executor);

  Reading reading_;
  ScoringSetup setup_;
  bool is_read_ = false, is_scored_ = false, is_crowded_ = false;
  bool is_awaited_ = false;  ///< the findings are still on the GPU
  gpu::DevicePtr read_on_, scored_on_;
  Picture picture_;
  Scoring scoring_;
  DeviceArray<FrameSummary> summary_;
  DeviceArray<int> keys_;
  GroupScratch group_memory_;
  Findings findings_;
  gpu::Graph graph_, crowded_graph_;
};

}  // namespace keen
