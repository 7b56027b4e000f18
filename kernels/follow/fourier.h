// Fourier transforms of small grids of cells, as matrix products. Those take all of a cell's features at
// once, and may cover only part of the period, or sample it more finely.
#pragma once

#include "kernels/follow/dense.h"

namespace keen {

/// The grid is centred on the origin. A spectrum has a block for each frequency down from 0 on: the real
/// parts of all frequencies across, and then the imaginary parts.
class GridTransform {
 public:
  /// The period is odd, so that no frequency is its own opposite. `spacing` is that of the grid's points, in
  /// cells.
  GridTransform(int period, int columns, int rows, double spacing = 1);

  /// `between` is room for the result of the first axis.
  void forward(const Executor& executor, const Floats& grid, Floats& spectrum, Floats& between) const;
  void inverse(const Executor& executor, const Floats& spectrum, Floats& grid, Floats& between) const;

 private:
  int period_, columns_, rows_, blocks_;
  Floats down_, across_, back_across_, back_down_;
};

}  // namespace keen
