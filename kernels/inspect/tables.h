// The parts of a plan that only put its choices in the form that kernels read.
#pragma once

#include "kernels/inspect/plan.h"

namespace keen {

/// Within `near` of a whole pixel the weights follow its slope. `gain` makes up for uneven light.
Neighbour neighbour_at(Vec2 offset, double near, double gain);

/// Says which pixels of each tile are inspected. Runs of tiles share a mask, and whole ones the first.
void add_tile_masks(const Plane& ignored, Plan& plan);

}  // namespace keen
