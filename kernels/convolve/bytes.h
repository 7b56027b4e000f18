// The CPU's short cut for 8-bit samples and weights that fit bytes, which multiply twice as fast as words.
#pragma once

#include "kernels/convolve/quantise.h"

namespace keen {

struct ByteWeights {
  int row_length = 0;  ///< a multiple of four
  std::vector<int8_t> rows;
  int total = 0;
  /// How many rows can be summed in 16 bits, two taps to a lane. 0 if not even one.
  int rows_in_words = 0;
};

std::optional<ByteWeights> as_bytes(const DenseWeights& dense);

/// False, with nothing done, if words are as fast for this kernel at this level.
bool convolve_in_bytes(SimdLevel level, const DenseJob& job, const Rect& strip);

}  // namespace keen
