#pragma once

#include <array>

#include "common/portable.h"

namespace keen {

/// Of a small least-squares problem. On a GPU they stay in registers. A `Value` may be a vector.
template <int kTerms, class T = float, class Value = T>
struct NormalEquations {
  T matrix[kTerms][kTerms] = {};  ///< the upper triangle
  Value values[kTerms] = {};

  /// Adds the observation that the unknowns, times these terms, come to `value`.
  void add(const std::array<T, kTerms>& terms, Value value, T weight = 1) {
    KEEN_UNROLL_ALWAYS
    for (int row = 0; row < kTerms; ++row) {
      for (int column = row; column < kTerms; ++column)
        matrix[row][column] += weight * terms[row] * terms[column];
      values[row] = values[row] + value * (weight * terms[row]);
    }
  }
  /// Draws the unknowns from `first` on towards zero.
  KEEN_HD void damp(T amount, int first = 0) {
    KEEN_UNROLL
    for (int i = first; i < kTerms; ++i) matrix[i][i] += amount;
  }
  std::array<Value, kTerms> solution() const {
    NormalEquations solved = *this;
    solved.solve(kTerms);
    return std::to_array(solved.values);
  }

  /// By elimination, of the first `terms` alone. The solution takes the place of the values.
  KEEN_HD void solve(int terms) {
    KEEN_UNROLL
    for (int pivot = 0; pivot < kTerms; ++pivot) {
      const T inverse = matrix[pivot][pivot] = pivot < terms ? 1 / matrix[pivot][pivot] : 0;
      KEEN_UNROLL
      for (int row = pivot + 1; row < kTerms; ++row) {
        const T factor = matrix[pivot][row] * inverse;
        KEEN_UNROLL
        for (int column = row; column < kTerms; ++column)
          matrix[row][column] -= factor * matrix[pivot][column];
        values[row] = values[row] - values[pivot] * factor;
      }
    }
    KEEN_UNROLL
    for (int row = kTerms - 1; row >= 0; --row) {
      KEEN_UNROLL
      for (int column = row + 1; column < kTerms; ++column)
        values[row] = values[row] - values[column] * matrix[row][column];
      values[row] = values[row] * matrix[row][row];
    }
  }
};

}  // namespace keen
