// How periodic material lies in a frame: its columns, its lattice, and the plan that follows.
#pragma once

#include "kernels/inspect/model.h"
#include "kernels/inspect/picture.h"
#include "kernels/inspect/pitch/plan.h"

namespace keen {

struct CellFit {
  Rect material;         ///< in the frame; the plan is for this part
  int masked_width = 0;  ///< of the columns at the sides that are all ignored
  Pattern pattern;
  Plan plan;
};

using CellFitPtr = std::shared_ptr<const CellFit>;

/// Whether a lattice is the pattern's, but for a small turn or stretch.
bool repeats_on(const Pattern& pattern, const Lattice& lattice);

/// The part to inspect; empty if all is ignored.
Rect material_in(const Still& still, const Lattice& lattice);

/// Null if the frame does not repeat on about that lattice.
CellFitPtr fit_cells(const Still& still, const Lattice& rough, const Pattern& known = {});

/// Null if the frame has no pattern. A lattice that is `given`, or else the pattern that is `known`, guides
/// the search; either may be empty.
CellFitPtr find_cells(const Still& still, const Lattice& given, const Pattern& known);

}  // namespace keen
