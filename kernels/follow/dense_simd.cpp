#include "kernels/support/simd_dispatch.h"

#include <utility>

#include "kernels/follow/dense.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/follow/dense_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/support/simd_ops.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {

/// Blocks of sums stay in registers. The last block each way overlaps the one before.
void multiply_matrices(const MatrixProduct& job) {
  constexpr int kStep = kLanes<float>, kWide = kStep < kCellFeatures ? 2 : 1, kTall = 8 / kWide;
  const auto [left, right, result, rows, inner, columns] = job;
  if (rows < kTall || columns < kWide * kStep) return SmallKernel::reference(job);
  for (int next_x = 0; next_x < columns; next_x += kWide * kStep) {
    for (int next_y = 0; next_y < rows; next_y += kTall) {
      const ptrdiff_t x = std::min(next_x, columns - kWide * kStep), y = std::min(next_y, rows - kTall);
      Vec<float> sums[kTall * kWide];
      for (auto& sum : sums) sum = splat<float>(0);
      for (ptrdiff_t i = 0; i < inner; ++i) {
#pragma GCC unroll 8
        for (int k = 0; k < kTall * kWide; ++k)
          sums[k] += splat<float>(left[(y + k / kWide) * inner + i]) *
                     load(right + i * columns + x + k % kWide * kStep);
      }
#pragma GCC unroll 8
      for (int k = 0; k < kTall * kWide; ++k)
        store(sums[k], result + (y + k / kWide) * columns + x + k % kWide * kStep);
    }
  }
}

/// Lanes are features, so that nothing is scattered into bins.
void sum_cells(const CellsJob& job) {
  const FeatureWeights& weights = feature_weights();
  const int side = patch_for_cells(job.cells), inner = side - 2, cell_row = job.cells * kCellFeatures;
  std::fill_n(job.features, job.cells * cell_row, 0);
  const int padded = round_up(inner, kLanes<float>);
  std::vector<float> terms(size_t{4} * padded);
  float *across = terms.data(), *down = across + padded, *magnitudes = down + padded,
        *levels = magnitudes + padded;
  for (int y = 0; y < inner; ++y) {
    const uint16_t* line = job.levels + (y + 1) * side + 1;
    for (int x = 0; x < inner; x += kLanes<float>) {
      const auto at = [&](int offset) HWY_ATTR {
        return hn::ConvertTo(Tag<float>(), load_widened<int32_t>(line + x + offset));
      };
      const auto dx = at(1) - at(-1), dy = at(side) - at(-side);
      store(dx, across + x), store(dy, down + x), store(hn::Sqrt(dx * dx + dy * dy), magnitudes + x),
          store(at(0), levels + x);
    }
    const int later = y / kCellPixels;
    for (int f = 0; f < kCellFeatures; f += kLanes<float>) {
      const auto a = load(weights.across + f), b = load(weights.down + f), c = load(weights.magnitude + f),
                 d = load(weights.level + f);
      auto begun = splat<float>(0);
      for (int cell = 0; cell <= job.cells; ++cell) {
        auto ending = std::exchange(begun, splat<float>(0));
#pragma GCC unroll 4
        for (int i = 0; i < kCellPixels; ++i) {
          const int x = cell * kCellPixels + i;
          const auto value = hn::Max(splat<float>(across[x]) * a + splat<float>(down[x]) * b +
                                         splat<float>(magnitudes[x]) * c + splat<float>(levels[x]) * d,
                                     splat<float>(0));
          begun += value * splat<float>(rising_weight(i));
          ending += value * splat<float>(1 - rising_weight(i));
        }
        const auto add_to_row = [&](int row, float weight) HWY_ATTR {
          if (cell == 0 || row < 0 || row == job.cells) return;
          float* sum = job.features + row * cell_row + (cell - 1) * kCellFeatures + f;
          store(load(sum) + ending * splat<float>(weight), sum);
        };
        add_to_row(later, rising_weight(y));
        add_to_row(later - 1, 1 - rising_weight(y));
      }
    }
  }
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace keen {

void SmallKernel::simd(SimdLevel level, const MatrixProduct& job) {
  KEEN_SIMD_PICK(level, multiply_matrices)(job);
}
void SmallKernel::simd(SimdLevel level, const CellsJob& job) { KEEN_SIMD_PICK(level, sum_cells)(job); }

}  // namespace keen
#endif
