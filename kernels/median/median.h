// The exact median of an odd window.
#pragma once

#include "kernels/support/window.h"

namespace keen {

inline constexpr int kMaxMedianSize = 255;
inline constexpr int kLargestRankTile = 2 * (kMaxMedianSize + 1);
inline constexpr int kMaxNetworkSize = 9;
/// Up to here, adding up a window's column histograms for each pixel is quicker than sliding their sum.
inline constexpr int kWidestAfresh = 24;

struct MedianJob : WindowJob {
  int width = 3, height = 3;  ///< of the window

  /// How many samples lie below the median.
  KEEN_HD int rank() const { return width * height / 2; }
  bool suits_a_network() const { return width == height && width >= 3 && width <= kMaxNetworkSize; }
};

/// Where a search of a histogram ends.
struct RankedBin {
  int bin;
  int rank;  ///< how many in the bin lie below the sample that was sought
};

/// Calls `body` with the window's size as a compile-time constant.
template <class Body>
void with_network_size(const MedianJob& job, Body body) {
  if (job.width == 3) body(std::integral_constant<int, 3>());
  if (job.width == 5) body(std::integral_constant<int, 5>());
  if (job.width == 7) body(std::integral_constant<int, 7>());
  if (job.width == 9) body(std::integral_constant<int, 9>());
}

struct MedianKernel {
  static void reference(const MedianJob& job);
  static void simd(const Executor& executor, const MedianJob& job);
  static void cuda(const Executor& executor, const MedianJob& job);
};

// The parts of `simd` and `cuda` for windows that suit no network. Ranks are for deep samples.
void median_by_levels(const Executor& executor, const MedianJob& job);
void median_by_histograms(const Executor& executor, const MedianJob& job);
void median_by_ranks(const Executor& executor, const MedianJob& job);
void median_by_histograms_on_gpu(const Executor& executor, const MedianJob& job);
/// False, with nothing done, for a window too large for its tiles.
bool median_by_ranks_on_gpu(const Executor& executor, const MedianJob& job);

}  // namespace keen
