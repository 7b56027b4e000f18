// CPU short cuts for 8-bit kernels whose weights are small whole numbers over a divisor. Bytes multiply twice
// as fast as the 16-bit weights that define the result. Those were rounded, so a short cut must know how far
// its sum can lie from theirs, and may decide a sample only where that distance cannot change it.
#pragma once

#include "kernels/convolve/quantise.h"

namespace keen {

/// The defining sum is `unit` times the sum with whole weights, plus something between `minimum` and
/// `maximum`.
struct WholeForm {
  /// `exact` has odd sides. `defining` is its weights as they were rounded, in units of the finished sum.
  /// Nothing unless `exact` is whole multiples of `step` that fit a byte.
  static std::optional<WholeForm> of(const NumberTable& exact, double step,
                                     const std::vector<double>& defining, const Finish& finish);

  std::vector<int> weights;
  double unit = 0, minimum = 0, maximum = 0;
  int lowest_sum = 0, highest_sum = 0;  ///< with whole weights
};

/// The steps of which `exact` could be such multiples, largest first.
std::vector<double> possible_steps(const NumberTable& exact);
/// Nothing if its rows have scales of their own.
std::optional<std::vector<double>> defining_weights(const DenseWeights& dense);

struct WholeWeights {
  static constexpr int kFractionBits = 16;

  int row_length = 0;  ///< a multiple of four
  std::vector<int8_t> rows;
  int total = 0;
  /// How many rows can be summed in 16 bits, two taps to a lane. 0 if not even one.
  int rows_in_words = 0;
  /// The level in fixed point is sum * scale + bias, give or take `margin`.
  float scale = 0;
  double bias = 0;
  /// The rounding of weights adds up to `over` times the brightest sample, less `under` times the darkest; or
  /// takes off the same, the other way round. That of floats adds `slack`.
  double over = 0, under = 0, slack = 0;

  int margin(int darkest, int brightest) const {
    return static_cast<int>(
        std::ceil(std::max(over * brightest - under * darkest, under * brightest - over * darkest) + slack));
  }
};

/// Nothing if there is no such form, or if it would leave too many samples in doubt to be quicker.
std::optional<WholeWeights> as_whole(const NumberTable& exact, const DenseWeights& dense);

/// Past this share of samples in doubt, working them out again takes longer than the short cut saves.
inline constexpr double kMaxDoubts = 0.03;

/// Makes the strip's rows from the top, and returns how many. It gives up on a picture with too many doubts.
int convolve_whole(SimdLevel level, const DenseJob& job, const Rect& strip);

}  // namespace keen
