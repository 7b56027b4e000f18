// Evens out how well the tiles of rough material match.
#include "common/numerics.h"
#include "kernels/inspect/locate/lattice/plan.h"

namespace keen {
namespace {

/// Of each tile. The median of nine tiles is then good to a twentieth.
constexpr int kPlaces = 64;

/// The mean size of a tile's differences, or 0 if it is all ignored.
double size_of(const Plane& levels, const Plane& ignored, const Rect& tile, const TilePlan& plan) {
  int sum = 0, count = 0;
  for (int i = 0; i < kPlaces; ++i) {
    const int x = tile.x + (i * 40503 & 0xFFFF) * tile.width / 65536, y = tile.y + i * tile.height / kPlaces;
    const auto is_inside = [&](const Neighbour& n) { return reads_inside(levels, x, y, n); };
    if ((ignored.data && ignored.row(y)[x] != 0) || !std::ranges::all_of(plan.neighbours, is_inside))
      continue;
    const auto half = [&](int n) { return interpolated(levels, x, y, plan.neighbours[n]); };
    sum += magnitude(level_at(levels, x, y) - median_of_halves(half(0), half(1), half(2), half(3)));
    ++count;
  }
  return 1.0 * sum / std::max(count, 1);
}

}  // namespace

void equalise(Plan& plan, const Plane& levels, const Plane& ignored) {
  const Rect all{0, 0, plan.grid.columns(), plan.grid.rows()}, inner = all.grown(-1);
  if (inner.empty()) return;
  std::vector<double> sizes(plan.tiles.size());
  for (int i = 0; i < plan.grid.count(); ++i) {
    // The rim's neighbours are tried further in, so that a fault along the rim does not excuse itself.
    const int x = i % all.width, y = i / all.width;
    const auto size_within = [&](int rim) {
      const int column = std::clamp(x, rim, all.width - 1 - rim),
                row = std::clamp(y, rim, all.height - 1 - rim);
      return size_of(levels, ignored, plan.grid.tile(row * all.width + column), plan.tiles[i]);
    };
    const bool on_rim = intersection(inner, {x, y, 1, 1}).empty();
    sizes[i] = on_rim && !inner.grown(-1).empty() ? (size_within(1) + size_within(2)) / 2 : size_within(1);
  }
  const auto median_in = [&](const Rect& tiles) {
    std::vector<double> some;
    for (int y = tiles.y; y < tiles.bottom(); ++y)
      std::ranges::copy_if(
          std::span(sizes).subspan(static_cast<size_t>(y) * all.width + tiles.x, tiles.width),
          std::back_inserter(some), [](double size) { return size > 0; });
    return some.empty() ? 0 : median_of(some, std::identity());
  };
  const double usual = median_in(inner);
  if (usual == 0) return;

  const int radius = kEvenedRadius / plan.grid.side;
  std::vector<double> columns(all.width);
  for (int x = 0; x < all.width; ++x)
    columns[x] = std::clamp(median_in(intersection(inner, {x - radius, 0, 2 * radius + 1, all.height})),
                            usual / kMaxColumnChange, usual * kMaxColumnChange);
  const double quietest = std::ranges::min(columns);
  for (int i = 0; i < plan.grid.count(); ++i) {
    const int x = i % all.width, y = i / all.width;
    double size = columns[x];
    if (y == 0 || y == all.height - 1)
      size = std::max(size, median_in(intersection(all, {x - radius, y, 2 * radius + 1, 1})));
    if (x == 0 || x == all.width - 1)
      size = std::max(size, median_in(intersection(all, {x, y - radius, 1, 2 * radius + 1})));
    size = std::min(size, kMaxRimChange * columns[x]);
    TilePlan& tile = plan.tiles[i];
    tile.pool_gain = to_q15(quietest / size);
    tile.gain = static_cast<int16_t>(scale(tile.gain, to_q15(usual / size)));
  }
}

}  // namespace keen
