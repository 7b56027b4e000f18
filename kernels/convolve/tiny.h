// CPU short cuts for 3 x 3 kernels, with the same bytes as the general ones.
#pragma once

#include "kernels/convolve/quantise.h"

namespace keen {

/// Whole weights whose sums over bytes fit 16 bits.
struct TinyWeights {
  int weights[3][3] = {};
  /// Where the rows are multiples of one: that row, and those multiples. Otherwise zeros.
  int across[3] = {}, down[3] = {};
  bool absolute = false;
  int bias = 0, shift = 0;
  int multiplier = 0;  ///< over 2^16; 0 for none

  int finish(int sum) const {
    sum = (absolute ? magnitude(sum) : sum) + bias;
    return std::clamp((multiplier != 0 ? sum * multiplier >> 16 : sum) >> shift, 0, UINT8_MAX);
  }
};

/// For 8-bit samples. Nothing unless every possible sum is proved to give what the rounded weights give.
std::optional<TinyWeights> as_tiny(const NumberTable& exact, const DenseWeights& rounded);
std::optional<TinyWeights> as_tiny(const NumberTable& exact, const SeparableWeights& rounded);
void run_tiny(const Executor& executor, const WindowJob& job, const TinyWeights& tiny);

/// For a DenseJob that is a plain 3 x 3, and a SeparableJob of three taps each way on deep samples.
template <class Job>
void run_wide_tiny(const Executor& executor, const Job& job);

}  // namespace keen
