#include "kernels/follow/dense.h"

#include <numbers>

#include "kernels/follow/tuning.h"

namespace keen {

const FeatureWeights& feature_weights() {
  static const FeatureWeights kWeights = [] {
    constexpr double kApart = 2 * std::numbers::pi / kMagnitudeFeature;
    const double minimum = std::cos(follow::kDirectionRadius * kApart);
    FeatureWeights weights{};
    for (int i = 0; i < kMagnitudeFeature; ++i) {
      weights.across[i] = static_cast<float>(std::cos(i * kApart) / (1 - minimum));
      weights.down[i] = static_cast<float>(std::sin(i * kApart) / (1 - minimum));
      weights.magnitude[i] = static_cast<float>(-minimum / (1 - minimum));
    }
    weights.magnitude[kMagnitudeFeature] = weights.level[kGreyFeature] = 1;
    return weights;
  }();
  return kWeights;
}

void SmallKernel::reference(const MatrixProduct& job) {
  for (int row = 0; row < job.rows; ++row) {
    float* out = job.result + ptrdiff_t{row} * job.columns;
    std::fill_n(out, job.columns, 0);
    for (int i = 0; i < job.inner; ++i) {
      const float factor = job.left[row * job.inner + i];
      for (int column = 0; column < job.columns; ++column)
        out[column] += factor * job.right[i * job.columns + column];
    }
  }
}

void SmallKernel::reference(const CellsJob& job) {
  const FeatureWeights& weights = feature_weights();
  const int side = patch_for_cells(job.cells);
  const auto tent = [](int pixel) {
    return pixel < kCellPixels ? rising_weight(pixel) : 1 - rising_weight(pixel);
  };
  for (int i = 0; i < job.cells * job.cells * kCellFeatures; ++i) {
    const int feature = i % kCellFeatures, cell = i / kCellFeatures;
    const uint16_t* first =
        job.levels + (cell / job.cells * kCellPixels + 1) * side + cell % job.cells * kCellPixels + 1;
    float sum = 0;
    for (int y = 0; y < 2 * kCellPixels; ++y) {
      float row = 0;
      for (int x = 0; x < 2 * kCellPixels; ++x) {
        const uint16_t* at = first + y * side + x;
        const auto across = static_cast<float>(at[1] - at[-1]),
                   down = static_cast<float>(at[side] - at[-side]);
        const float value = across * weights.across[feature] + down * weights.down[feature] +
                            std::sqrt(across * across + down * down) * weights.magnitude[feature] +
                            static_cast<float>(*at) * weights.level[feature];
        row += std::max(value, 0.0F) * tent(x);
      }
      sum += row * tent(y);
    }
    job.features[i] = sum;
  }
}

}  // namespace keen
