#include "kernels/inspect/tables.h"

#include "kernels/lattice/probe.h"

namespace keen {
namespace {

/// Returns the pixel that the weights count from. Within `near` of a whole pixel they follow its slope,
/// and elsewhere a cubic.
int set_weights(double position, double near, double total, int16_t (&weights)[4]) {
  const auto fixed = [&](double weight) {
    return static_cast<int16_t>(std::min(std::lround(weight * total), 32767L));
  };
  const double nearest = std::round(position);
  if (std::abs(position - nearest) <= near) {
    weights[0] = fixed((nearest - position) / 2);
    weights[1] = fixed(1);
    return static_cast<int>(nearest);
  }
  const auto cubic = cubic_weights(position - std::floor(position));
  weights[0] = fixed(cubic[0]);
  weights[2] = fixed(cubic[2] + cubic[0]);
  weights[3] = fixed(cubic[3]);
  weights[1] = fixed(1 - (weights[2] + weights[3]) / total);
  return static_cast<int>(std::floor(position));
}

}  // namespace

Neighbour neighbour_at(Vec2 offset, double near, double gain) {
  Neighbour n;
  n.dx = set_weights(offset.x, near, 32768, n.across);
  n.dy = set_weights(offset.y, near, 16384 * std::clamp(gain, 0.6, 1.5), n.down);  // more could overflow
  return n;
}

void add_tile_masks(const Plane& ignored, Plan& plan) {
  const TileGrid& grid = plan.grid;
  std::vector<int16_t> tile_mask(grid.slot(1));
  for (int index = 0; index < grid.count(); ++index) {
    const Rect tile = grid.tile(index);
    std::fill(tile_mask.begin(), tile_mask.end(), 0);
    for (int y = 0; y < tile.height; ++y) {
      for (int x = 0; x < tile.width; ++x)
        tile_mask[y * kMaxTileSide + x] = ignored.data && ignored.sample(tile.x + x, tile.y + y) ? 0 : -1;
    }
    TilePlan& planned = plan.tiles[index];
    planned.pixels = static_cast<int16_t>(std::count(tile_mask.begin(), tile_mask.end(), -1));
    const auto known = static_cast<int>(plan.tile_masks.size() / tile_mask.size());
    planned.tile_mask = known;
    for (const int other : {known - 1, 0}) {
      if (known > 0 && std::equal(tile_mask.begin(), tile_mask.end(), &plan.tile_masks[grid.slot(other)]))
        planned.tile_mask = other;
    }
    if (planned.tile_mask == known)
      plan.tile_masks.insert(plan.tile_masks.end(), tile_mask.begin(), tile_mask.end());
  }
}

}  // namespace keen
