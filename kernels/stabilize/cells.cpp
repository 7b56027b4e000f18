#include "kernels/stabilize/cells.h"

#include <functional>

#include "common/numerics.h"

namespace keen {
namespace {

/// A cell that stands still has only noise to differ by, so it matches no worse than those that move. If it
/// is this many times worse, it is text with the scene moving behind it.
constexpr double kOverlayResidual = 2;
/// Rounding alone leaves this much, in grey levels.
constexpr double kMinResidual = 0.5;
/// Fewer moving cells do not show how well the scene matches.
constexpr int kMinMovingCells = 12;
/// Only the camera can move so many of the blocks alike.
constexpr int kMinBlocksOfCamera = 13;
/// Noise makes a cell or two of a still block seem to move.
constexpr int kMinCellsOfBlock = 3;
/// A block rests if its median shift is under so many pixels, plus a few of its standard errors, up to a
/// limit.
constexpr double kRestingShift = 0.1, kRestingErrors = 3, kMaxRestingShift = 0.4;

}  // namespace

void share_out_area(std::span<CellMotion> matched, int columns, int rows) {
  std::vector<CellMotion*> owners(static_cast<size_t>(columns) * rows);
  std::vector<int> reached;
  reached.reserve(owners.size());
  for (CellMotion& cell : matched) owners[reached.emplace_back(cell.cell)] = &cell;
  // Breadth first.
  for (size_t i = 0; i < reached.size(); ++i) {
    const auto [row, column] = std::div(reached[i], columns);
    for (const auto [x, y] :
         {Vector2<int>{column - 1, row}, {column + 1, row}, {column, row - 1}, {column, row + 1}}) {
      const int neighbour = y * columns + x;
      if (!Rect{0, 0, columns, rows}.contains(x, y) || owners[neighbour]) continue;
      owners[neighbour] = owners[reached[i]];
      ++owners[neighbour]->area;
      reached.push_back(neighbour);
    }
  }
}

int block_of(const CellMotion& cell) {
  const Vec2 block = cell.place * kBlocksEachWay;
  return static_cast<int>(block.y) * kBlocksEachWay + static_cast<int>(block.x);
}

double overlay_residual(std::span<const CellMotion> cells) {
  std::vector<double> residuals;
  for (const CellMotion& cell : cells) {
    if (!cell.still) residuals.push_back(cell.residual);
  }
  if (std::ssize(residuals) < kMinMovingCells) return HUGE_VAL;
  return kOverlayResidual * std::max(median_of(residuals, std::identity{}), kMinResidual);
}

bool block_rests(std::span<const Vec2> shifts) {
  const Vec2 middle{median_of(shifts, std::mem_fn(&Vec2::x)), median_of(shifts, std::mem_fn(&Vec2::y))};
  const double error =
      median_of(shifts, [&](Vec2 shift) { return (shift - middle).length(); }) / std::sqrt(shifts.size());
  return middle.length() <= std::min(kRestingShift + kRestingErrors * error, kMaxRestingShift);
}

Spread::Spread(std::span<const CellMotion> cells, const AffineMap& map, double distance) {
  Vec2 low{1, 1}, high;
  std::array<int, kBlocks> moving{};
  for (const CellMotion& cell : cells) {
    if (cell.error(map) > distance * distance) continue;
    low = {std::min(low.x, cell.place.x), std::min(low.y, cell.place.y)};
    high = {std::max(high.x, cell.place.x), std::max(high.y, cell.place.y)};
    moving[block_of(cell)] += cell.error({}) > kTolerance * kTolerance ? 1 : 0;
  }
  if (high.x >= low.x) sides = high - low;
  int blocks = 0;
  std::array<bool, kBlocksEachWay> columns{};
  for (size_t i = 0; i < kBlocks; ++i) {
    if (moving[i] < kMinCellsOfBlock) continue;
    ++blocks;
    columns[i % kBlocksEachWay] = true;
  }
  moves_everywhere = blocks >= kMinBlocksOfCamera;
  moves_from_side_to_side = std::ranges::all_of(columns, std::identity{});
}

}  // namespace keen
