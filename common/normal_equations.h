#pragma once

#include "common/portable.h"

namespace keen {

/// Of a small least-squares problem, in registers.
template <int kTerms>
struct NormalEquations {
  float matrix[kTerms][kTerms] = {};  ///< the upper triangle
  float values[kTerms] = {};

  /// By elimination, of the first `terms` alone. The solution takes the place of the values.
  KEEN_HD void solve(int terms) {
    KEEN_UNROLL
    for (int pivot = 0; pivot < kTerms; ++pivot) {
      const float inverse = matrix[pivot][pivot] = pivot < terms ? 1 / matrix[pivot][pivot] : 0;
      KEEN_UNROLL
      for (int row = pivot + 1; row < kTerms; ++row) {
        const float factor = matrix[pivot][row] * inverse;
        KEEN_UNROLL
        for (int column = row; column < kTerms; ++column)
          matrix[row][column] -= factor * matrix[pivot][column];
        values[row] -= factor * values[pivot];
      }
    }
    KEEN_UNROLL
    for (int row = kTerms - 1; row >= 0; --row) {
      KEEN_UNROLL
      for (int column = row + 1; column < kTerms; ++column)
        values[row] -= matrix[row][column] * values[column];
      values[row] *= matrix[row][row];
    }
  }
};

}  // namespace keen
