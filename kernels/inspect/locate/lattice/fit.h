// How periodic material lies in a frame: its columns, its lattice, and the plan that follows.
#pragma once

#include "kernels/inspect/base/picture.h"
#include "kernels/inspect/locate/lattice/plan.h"

namespace keen {

/// More offsets than a plan ever tries.
inline constexpr int kMaxRanked = 256;

/// How material repeats.
struct Pattern {
  Lattice lattice;
  double strength = 0;  ///< the pattern's deviation, in levels
  double misfit = 0;    ///< the share of the picture's variance that does not repeat
  /// On rough material, a row for each offset to another cell: x and y in quarters of a pixel, and its cost.
  /// Many match about as well, but leave other grain, so limits hold only while the same ones are chosen.
  Samples ranking;

  bool is_rough() const { return misfit > kRoughMisfit; }
  bool operator==(const Pattern&) const = default;
};

struct LatticeFit {
  Rect material;         ///< in the frame; the plan is for this part
  int masked_width = 0;  ///< of the columns at the sides that are all ignored
  Pattern pattern;
  Plan plan;
  LatticeField field;
  double staleness = 0;  ///< in the frame that was fitted; 0 if it cannot be told
};

using LatticeFitPtr = std::shared_ptr<const LatticeFit>;

/// Whether a lattice is the pattern's, but for a small rotation or strain.
bool repeats_on(const Pattern& pattern, const Lattice& lattice);

/// Whether every vector of a lattice is a whole number of a finer one's steps.
bool lies_on(const Lattice& coarse, const Lattice& fine);

/// The part to inspect; empty if all is ignored.
Rect material_in(const Luma& luma, const Lattice& lattice);

/// Null if the frame does not repeat on about that lattice.
LatticeFitPtr fit_lattice(const Luma& luma, const Lattice& rough, const Pattern& known = {});

/// In levels. Sensors have faint patterns of their own, which would let an empty line pass.
double faintest_pattern(int quantum);
/// Likewise. What is far fainter than the product is the belt or the lamp.
double faintest_beside(const Pattern& known);

/// Whether a quick look finds any lattice.
bool shows_any_lattice(const Luma& luma);

/// Null if the frame has no pattern. A lattice that is `given`, or else the pattern that is `known`, guides
/// the search; either may be empty.
LatticeFitPtr find_lattice_fit(const Luma& luma, const Lattice& given, const Pattern& known);

/// The columns left once flat ones at the sides are taken off. It needs no lattice, and is only a guide.
Rect busy_columns(const Plane& levels);

/// The columns left once background, and the selvedge beside it, are taken off each side. A side with no
/// background is kept whole, and so is a column that is good over a third of its height.
Rect find_material(const Plane& levels, const Lattice& lattice);

}  // namespace keen
