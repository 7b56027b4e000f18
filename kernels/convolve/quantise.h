// From real weights to integers, with a proven bound on the error.
#pragma once

#include <optional>

#include "common/number_table.h"
#include "kernels/convolve/convolve.h"

namespace keen {

/// out = |sum of weights times samples| + offset, where the magnitude is optional. The centre is at size / 2.
struct Convolution {
  NumberTable weights;
  double offset = 0;
  bool absolute = false;

  bool operator==(const Convolution&) const = default;
};

/// How far a sum may be from exact before it is rounded: half a level for 8 bits, 32 of 65,535.
inline double allowed_error(int bits) { return std::max(0.5, std::ldexp(1, bits - 11)); }

/// Even sides get a zero after them, which keeps the centre at size / 2.
NumberTable with_odd_sides(const NumberTable& table);

/// A kernel as multiples of one step, which fit a byte.
struct WholeKernel {
  std::vector<int> weights;
  double step = 0;
};

/// The largest step first.
std::vector<WholeKernel> whole_forms(const NumberTable& table);

struct DenseWeights {
  DenseJob job;                 ///< with no planes and no pointers
  std::vector<int16_t> values;  ///< the rows, and then their shifts

  int at(int x, int y) const { return values[y * job.row_length() + job.lead() + x]; }
};

/// Throws if the weights are too large to keep within `allowed_error`.
DenseWeights quantise_dense(const Convolution& convolution, int bits);

/// Nothing unless the kernel is a column times a row, closely enough to keep within `allowed_error`.
std::optional<SeparableWeights> quantise_if_separable(const Convolution& convolution, int bits);

/// For two lists of odd length, whose weights are positive and sum to 1 when multiplied.
SeparableWeights quantise_blur(const std::vector<double>& across, const std::vector<double>& down, int bits);

}  // namespace keen
