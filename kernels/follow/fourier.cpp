#include "kernels/follow/fourier.h"

#include <complex>
#include <numbers>

namespace keen {

GridTransform::GridTransform(int period, int columns, int rows, double spacing)
    : period_(period),
      columns_(columns),
      rows_(rows),
      blocks_(period / 2 + 1),
      down_(size_t{2} * blocks_ * rows),
      across_(size_t{4} * period * columns),
      back_across_(across_.size()),
      back_down_(down_.size()) {
  const auto part = [&](int imaginary, int frequency, int index, int count) {
    const double angle = -2 * std::numbers::pi * frequency * (index - (count - 1) / 2.0) * spacing / period;
    return static_cast<float>(imaginary ? std::sin(angle) : std::cos(angle));
  };
  for (int k = 0; k < 2 * blocks_; ++k) {
    for (int y = 0; y < rows; ++y) {
      const float weight = down_[k * rows + y] = part(k % 2, k / 2, y, rows);
      // Each block but the first also stands for its mirror image.
      back_down_[y * 2 * blocks_ + k] = weight * (k < 2 ? 1.0F : 2.0F) / static_cast<float>(period * period);
    }
  }
  for (int u = 0; u < 2 * period; ++u) {
    for (int x = 0; x < 2 * columns; ++x) {
      const int to = u / period, from = x / columns;
      back_across_[x * 2 * period + u] = across_[u * 2 * columns + x] =
          part(to != from, u % period - period / 2, x % columns, columns) * (to < from ? -1.0F : 1.0F);
    }
  }
}

void GridTransform::forward(const Executor& executor, const Floats& grid, Floats& spectrum,
                            Floats& between) const {
  const int depth = static_cast<int>(grid.size()) / (columns_ * rows_);
  const ptrdiff_t in_block = ptrdiff_t{2} * columns_ * depth, out_block = ptrdiff_t{2} * period_ * depth;
  between.resize(blocks_ * in_block);
  spectrum.resize(blocks_ * out_block);
  SmallKernel::run(executor, MatrixProduct{down_.data(), grid.data(), between.data(), 2 * blocks_, rows_,
                                           columns_ * depth});
  for (int k = 0; k < blocks_; ++k) {
    SmallKernel::run(executor, MatrixProduct{across_.data(), &between[k * in_block], &spectrum[k * out_block],
                                             2 * period_, 2 * columns_, depth});
  }
}

void GridTransform::inverse(const Executor& executor, const Floats& spectrum, Floats& grid,
                            Floats& between) const {
  const int depth = static_cast<int>(spectrum.size()) / (2 * period_ * blocks_);
  const ptrdiff_t in_block = ptrdiff_t{2} * period_ * depth, out_block = ptrdiff_t{2} * columns_ * depth;
  between.resize(blocks_ * out_block);
  grid.resize(rows_ * out_block / 2);
  // With one feature the blocks are the rows of a matrix, and the product is wide enough for vectors.
  if (depth == 1)
    SmallKernel::run(executor, MatrixProduct{spectrum.data(), across_.data(), between.data(), blocks_,
                                             2 * period_, 2 * columns_});
  for (int k = 0; depth > 1 && k < blocks_; ++k) {
    SmallKernel::run(executor, MatrixProduct{back_across_.data(), &spectrum[k * in_block],
                                             &between[k * out_block], 2 * columns_, 2 * period_, depth});
  }
  SmallKernel::run(executor, MatrixProduct{back_down_.data(), between.data(), grid.data(), rows_, 2 * blocks_,
                                           columns_ * depth});
}

}  // namespace keen
