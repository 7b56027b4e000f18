#include "kernels/follow/features.h"

#include "kernels/follow/tuning.h"

namespace keen {

using namespace follow;

void add_cells_view(ViewList& views, const ImagePyramid& frame, const SubpixelBox& area, int cells) {
  const int side = patch_for_cells(cells);
  views.add(frame, area.scaled(1.0 * side / (cells * kCellPixels)), side, side);
}

CellNorms describe_cells(const Executor& executor, const uint16_t* levels, int cells, float* features,
                         const CellNorms* given) {
  using Cell = std::array<float, kCellFeatures>;
  SmallKernel::run(executor, CellsJob{levels, cells, features});
  const int count = cells * cells;
  const auto cell = [&](int index) { return features + ptrdiff_t{index} * kCellFeatures; };
  Floats rows(count);
  double greys = 0, grey_squares = 0, magnitudes = 0;
  for (int y = 0, i = 0; y < cells; ++y) {
    for (int x = 0; x < cells; ++x, ++i) {
      rows[i] = cell(i - (x > 0))[kMagnitudeFeature] + 2 * cell(i)[kMagnitudeFeature] +
                cell(i + (x + 1 < cells))[kMagnitudeFeature];
      const double grey = cell(i)[kGreyFeature];
      greys += grey, grey_squares += grey * grey, magnitudes += cell(i)[kMagnitudeFeature];
    }
  }
  constexpr double kGreyInCell = kCellPixels * kCellPixels * kLevelsPerGrey;
  const double grey_deviation = std::sqrt(std::max(0.0, grey_squares - greys * greys / count) / count);
  CellNorms norms =
      given ? *given
            : CellNorms{static_cast<float>(kFaintContrast * kGreyInCell + kFaintShare * magnitudes / count),
                        static_cast<float>(kGreyWeight / (grey_deviation + kGreyInCell))};
  Cell sums{};
  for (int i = 0; i < count; ++i) {
    const float around =
        rows[i < cells ? i : i - cells] + 2 * rows[i] + rows[i + cells < count ? i + cells : i];
    const float per_contrast = 1 / (around / 16 + norms.floor);
    float* own = cell(i);
    Cell made;
    constexpr int kHalf = kMagnitudeFeature / 2;
    for (int f = 0; f < kHalf; ++f) {
      made[f] = std::min((own[f] + kOppositeShare * own[f + kHalf]) * per_contrast, kLargestFeature);
      made[f + kHalf] = std::min((own[f + kHalf] + kOppositeShare * own[f]) * per_contrast, kLargestFeature);
    }
    made[kMagnitudeFeature] = own[kMagnitudeFeature] * per_contrast * kMagnitudeWeight;
    made[kGreyFeature] = own[kGreyFeature] * norms.per_grey;
    for (int f = 0; f < kCellFeatures; ++f) sums[f] += own[f] = made[f];
  }
  for (int f = 0; !given && f < kCellFeatures; ++f) norms.means[f] = sums[f] / static_cast<float>(count);
  for (int i = 0; i < count; ++i) {
    for (int f = 0; f < kCellFeatures; ++f) cell(i)[f] -= norms.means[f];
  }
  return norms;
}

}  // namespace keen
