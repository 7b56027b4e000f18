// One frame's way through the kernels, and the memory that it takes. Work may be queued before it is known to
// be wanted. It is used if it turns out to be just what is asked for, and is otherwise done again, so no
// result depends on the guess.
#pragma once

#include "kernels/inspect/chain.h"

namespace keen {

/// All that a frame's levels depend on, besides its pixels.
struct Reading {
  int depth = 8, channels = 1;
  std::shared_ptr<const Model> taught;  ///< for the gains of its columns; may be null

  bool operator==(const Reading&) const = default;
};

/// All that its findings depend on, besides its levels.
struct ScoringSetup {
  Scene scene;
  GroupLimits limits;

  bool operator==(const ScoringSetup&) const = default;
};

class InspectionPass {
 public:
  /// Before each frame.
  void clear() { reading_.reset(), setup_.reset(); }
  /// These two only queue work on a GPU.
  void read(const Executor& executor, const LumaSource& source, const Reading& reading);
  void judge(const Executor& executor, const ScoringSetup& setup);
  /// Waits for the last `judge`.
  const Findings& findings(const Executor& executor) { return chain_.findings(executor); }

  const Picture& picture() const { return picture_; }
  const InspectionChain& chain() const { return chain_; }

 private:
  std::optional<Reading> reading_;
  std::optional<ScoringSetup> setup_;
  Picture picture_;
  InspectionChain chain_;
  gpu::Graph graph_;
};

}  // namespace keen
