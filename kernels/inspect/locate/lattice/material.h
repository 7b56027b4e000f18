// Where the material lies across a frame. Host code, like the measuring of the lattice.
#pragma once

#include "common/results.h"

namespace keen {

/// The columns left once flat ones at the sides are taken off. It needs no lattice, and is only a guide.
Rect busy_columns(const Plane& levels);

/// The columns left once background, and the selvedge beside it, are taken off each side. A side with no
/// background is kept whole, and so is a column that is good over a third of its height.
Rect find_material(const Plane& levels, const Lattice& lattice);

}  // namespace keen
