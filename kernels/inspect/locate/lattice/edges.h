// Watches the edges of material that does not fill the frame. Looking for them takes milliseconds, so it is
// done only when they may have moved.
#pragma once

#include "kernels/inspect/locate/locator.h"

namespace keen {

/// A cheap sketch of what lies beside the material. Material that spreads there shows no defect, but changes
/// this.
class Surroundings {
 public:
  Surroundings() = default;
  /// `source` lies where the executor works. Only a few of its rows are read, and none if the material fills
  /// it.
  Surroundings(const Executor& executor, const LumaSource& source, int depth, const Rect& material);

  bool differs_from(const Surroundings& earlier) const;

 private:
  struct Block {
    int mean = 0, roughness = 0;  ///< in levels
  };
  std::vector<Block> blocks_;
};

class EdgeWatch {
 public:
  /// Once for each frame.
  bool in_doubt(const LocatorFrame& frame, const Rect& material, const Evidence& evidence);
  /// The edges have been looked for, and have `moved` or not.
  void looked(const LocatorFrame& frame, const Rect& material, bool moved);

 private:
  Surroundings surroundings_;
  int frames_since_look_ = 0;
  int idle_looks_ = 0;  ///< how often in a row the edges had not moved
  bool confirmed_ = false;
};

/// Whether the columns that `before` has and `after` lacks hold a notch, which is a defect and no new edge.
/// The evidence is of `before`.
bool holds_a_notch(const Plane& levels, const Evidence& evidence, const Rect& before, const Rect& after,
                   Rows rows);

}  // namespace keen
