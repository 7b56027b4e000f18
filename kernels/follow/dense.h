// The floating-point kernels of following. They work on small patches, on the host, and sum in one order with
// no fused operations, so that every back end follows the same path.
#pragma once

#include "common/executor.h"

namespace keen {

using Floats = std::vector<float>;

/// Row by row, with no padding.
struct MatrixProduct {
  const float *left, *right;
  float* result;
  int rows, inner, columns;
};

/// The features of a cell: the gradient's strength in 14 directions, its magnitude, and the grey level.
inline constexpr int kCellFeatures = 16, kMagnitudeFeature = 14, kGreyFeature = 15;
inline constexpr int kCellPixels = 4;

/// Cells overlap by half, and gradients need a rim.
constexpr int patch_for_cells(int cells) { return (cells + 1) * kCellPixels + 2; }

/// A pixel's feature is the weighted sum of these four, or 0 if that is less.
struct FeatureWeights {
  alignas(64) float across[kCellFeatures], down[kCellFeatures], magnitude[kCellFeatures],
      level[kCellFeatures];
};
const FeatureWeights& feature_weights();

/// Sums the features of a square patch over cells, each with a tent of weights.
struct CellsJob {
  const uint16_t* levels;
  int cells;  ///< each way
  float* features;
};

/// The weight of a pixel in the cell that it comes before.
constexpr float rising_weight(int pixel) {
  return (static_cast<float>(pixel % kCellPixels) + 0.5F) / kCellPixels;
}

struct SmallKernel {
  static void reference(const MatrixProduct& job);
  static void simd(SimdLevel level, const MatrixProduct& job);
  static void reference(const CellsJob& job);
  static void simd(SimdLevel level, const CellsJob& job);

  static void run(const Executor& executor, const auto& job) {
    executor.simd == SimdLevel::none ? reference(job) : simd(executor.simd, job);
  }
};

}  // namespace keen
