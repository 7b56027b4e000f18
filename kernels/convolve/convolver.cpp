#include "kernels/convolve/convolver.h"

#include <numeric>

#include "common/error.h"
#include "kernels/convolve/banded.h"

namespace keen {

NumberTable subsampled_kernel(const NumberTable& weights, int halvings_x, int halvings_y) {
  const int radius_x = (weights.columns / 2 + halvings_x) >> halvings_x;
  const int radius_y = (weights.rows / 2 + halvings_y) >> halvings_y;
  NumberTable result{2 * radius_x + 1, 2 * radius_y + 1};
  result.values.resize(static_cast<size_t>(result.columns) * result.rows);
  for (int i = 0; i < weights.rows * weights.columns; ++i) {
    const int dx = i % weights.columns - weights.columns / 2;
    const int dy = i / weights.columns - weights.rows / 2;
    // A weight that falls between two samples is shared by them.
    for (const int y : {dy >> halvings_y, (dy + halvings_y) >> halvings_y}) {
      for (const int x : {dx >> halvings_x, (dx + halvings_x) >> halvings_x}) {
        result.values[(y + radius_y) * result.columns + x + radius_x] += weights.values[i] / 4;
      }
    }
  }
  return result;
}

Convolver::Convolver(const Convolution& convolution, int bits) {
  // Between two passes deep samples lose a bit or so, which a small kernel is not worth.
  if (bits == 8 || convolution.weights.values.size() > 25)
    separable_ = quantise_if_separable(convolution, bits);
  if (!separable_) dense_ = quantise_dense(convolution, bits);
  if (bits > 8) return;
  const NumberTable exact = with_odd_sides(convolution.weights);
  tiny_ = separable_ ? as_tiny(exact, *separable_) : as_tiny(exact, dense_);
  if (!separable_ && !dense_.job.is_plain_3x3()) bytes_ = as_bytes(dense_);
}

void Convolver::run(const Executor& executor, const WindowJob& job) {
  if (tiny_ && executor.on_simd()) return run_tiny(executor, job, *tiny_);
  if (separable_) return dispatch<SeparableKernel>(executor, SeparableJob{job, *separable_}, between_passes_);
  DenseJob dense = dense_.job;
  static_cast<WindowJob&>(dense) = job;
  if (weights_.size() == 0 || weights_.device() != executor.device()) {
    weights_.assign(executor, dense_.values);
    dense.weights = dense_.values.data();
    if constexpr (kHaveCuda) {
      if (executor.on_gpu()) bands_.assign(executor, band_matrices(dense));
    }
  }
  dense.weights = weights_.data();
  dense.shifts = dense.weights + dense.shifts_offset();
  dense.bands = bands_.data();
  dense.bytes = bytes_ ? &*bytes_ : nullptr;
  dispatch<DenseKernel>(executor, dense);
}

}  // namespace keen
