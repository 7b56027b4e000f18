// Watches the edges of material that does not fill the frame. Looking for them takes milliseconds, so it is
// done only when they may have moved.
#pragma once

#include "kernels/inspect/group/group.h"
#include "kernels/inspect/locate/lattice/surroundings.h"

namespace keen {

class EdgeWatch {
 public:
  /// One frame, as judged with the edges that are known.
  struct View {
    const Executor& executor;
    const LumaSource& source;
    int depth;
    Rect material;
    const Findings& findings;
  };

  /// Once for each frame.
  bool in_doubt(const View& view);
  /// The edges have been looked for, and have `moved` or not.
  void looked(const View& view, bool moved);

 private:
  Surroundings surroundings_;
  int frames_since_look_ = 0;
  int idle_looks_ = 0;  ///< how often in a row the edges had not moved
  bool confirmed_ = false;
};

/// Whether the columns that `before` has and `after` lacks hold a notch, which is a defect and no new edge.
/// The findings are of `before`, within the rows from `first_row` to `end_row`.
bool holds_a_notch(const Plane& levels, const Findings& findings, const Rect& before, const Rect& after,
                   int first_row, int end_row);

}  // namespace keen
