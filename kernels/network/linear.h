// A fully connected layer. Its weights have a scale for each output, and its input one for each row.
#pragma once

#include "kernels/network/matmul.h"

namespace keen {

/// A row's bytes stand for `scale * (byte - zero)`.
struct RowScale {
  float scale = 1;
  int zero = 128;
};

/// On the host.
struct Linear {
  Linear() = default;
  /// Quantises `values`, which have a row for each output. Rows are padded to whole tiles.
  Linear(std::span<const float> values, std::vector<float> own_biases);

  int outputs() const { return static_cast<int>(biases.size()); }
  int inputs() const { return static_cast<int>(weights.size() / biases.size()); }

  std::vector<int8_t> weights;
  std::vector<float> scales, biases;
};

/// A layer's output before it is scaled. Pointers are to where the executor works.
struct LinearOutput {
  int32_t* products;  ///< row by row; a job may overwrite them
  const RowScale* inputs;
  const int* sums;  ///< of each output's weights
  const float *scales, *biases;

  /// The function that gives each of a row's values.
  KEEN_HD auto row(int index, int width) const {
    return [*this, own = products + ptrdiff_t{index} * width, input = inputs[index]](int i) {
      return static_cast<float>(own[i] - input.zero * sums[i]) * (input.scale * scales[i]) + biases[i];
    };
  }
};

/// Where an executor works.
class PlacedLinear {
 public:
  /// For so many rows at a time. It waits for the GPU.
  PlacedLinear(const Executor& executor, const Linear& layer, int rows);

  LinearOutput apply(const Executor& executor, const uint8_t* bytes, const RowScale* inputs,
                     int32_t* products) const {
    matmul_.multiply(executor, bytes, products);
    return {products, inputs, sums_.data(), scales_.data(), biases_.data()};
  }

 private:
  Matmul matmul_;
  DeviceArray<int> sums_;
  DeviceArray<float> scales_, biases_;
};

}  // namespace keen
