// Evens out how well the tiles of rough material match.
#pragma once

#include "kernels/inspect/locate/lattice/plan.h"

namespace keen {

/// Rough material matches worse at the rim, where all neighbours lie to one side, and in the columns that the
/// lens shows best. Lowers the gains there, so that one limit suits the whole plane.
void equalise(Plan& plan, const Plane& levels, const Plane& ignored);

}  // namespace keen
