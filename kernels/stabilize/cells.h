// The motions that were measured on a grid, and what they show about the layers of a picture.
#pragma once

#include <span>
#include <vector>

#include "kernels/track/similarity.h"

namespace keen {

/// In pixels. Soft detail is tracked well within this, and a cell that misses by it has half a vote.
inline constexpr double kTolerance = 0.7;
/// Cells are gathered into blocks.
inline constexpr int kBlocksEachWay = 4;
inline constexpr size_t kBlocks = size_t{kBlocksEachWay} * kBlocksEachWay;

/// How the picture has moved in one cell of an even grid, in square pixels of the size that was tracked.
struct CellMotion : Moved {
  int cell = 0;
  Vec2 place;           ///< as shares of the picture's sides, from 0 to under 1
  double residual = 0;  ///< of the match, in grey levels
  bool still = false;   ///< it has hardly moved
  int area = 1;         ///< in cells: its own, and those with no match to which it is the nearest
};

/// Gives each cell that has no match to the nearest that has, since soft detail fails to match more often.
void share_out_area(std::span<CellMotion> matched, int columns, int rows);
int block_of(const CellMotion& cell);
/// A still cell with a larger residual is an overlay.
double overlay_residual(std::span<const CellMotion> cells);
/// The median is surer than one shift, so this sees a still background beside something that moves by less
/// than the tolerance.
bool block_rests(std::span<const Vec2> shifts);

/// Where the cells lie that are within `distance` of a motion.
struct Spread {
  Spread(std::span<const CellMotion> cells, const AffineMap& map, double distance);

  Vec2 sides;  ///< of the box round them, as shares of the picture's
  bool moves_everywhere = false, moves_from_side_to_side = false;
};

}  // namespace keen
