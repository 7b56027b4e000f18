// Chooses, on the host, what each tile is compared with.
#pragma once

#include <optional>
#include <vector>

#include "kernels/inspect/base/tile_plan.h"
#include "kernels/inspect/base/tuning.h"
#include "kernels/lattice/light.h"

namespace keen {

struct Plan {
  TileGrid grid;
  std::vector<TilePlan> tiles;
  int noise_range = 0;  ///< about three sigmas of the residual, in levels
  int link_distance = kLinkDistance;
  double strength = 0;  ///< the pattern's deviation, in levels
  double misfit = 0;    ///< the share of the picture's variance that does not repeat
  Samples ranking;      ///< as a `Pattern` has it
};

struct PlanInput {
  Plane levels;   ///< with the light made even
  Plane ignored;  ///< not zero where pixels are not to be inspected; may have no pixels
  LatticeField field;
  Light light;
  int quantum = 1;  ///< the levels between two sample values
  Samples ranking;  ///< to keep to on rough material; may be empty
};

/// Nothing if the plane does not repeat on that lattice, or if some part of it has no other repeat to match.
std::optional<Plan> make_plan(const PlanInput& input);

/// Rough material matches worse at the rim, where all neighbours lie to one side, and in the columns that the
/// lens shows best. Lowers the gains there, so that one limit suits the whole plane.
void equalise(Plan& plan, const Plane& levels, const Plane& ignored);

}  // namespace keen
