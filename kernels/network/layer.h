// A fully connected layer in 8 bits: bytes in, floats out. Its weights have a scale for each output, and its
// input one for each row. The sums are of integers and the rest is exactly rounded, so every back end gives
// the same bits.
//
// The products are our own, since a general library writes each one to memory as integers and reads it back.
#pragma once

#include "common/device_array.h"

namespace keen {

/// Processors with no dot products add pairs of products in 16 bits, which larger weights would saturate.
inline constexpr int kMaxWeight = 63;
/// The counts of inputs and outputs are multiples of this.
inline constexpr int kLayerTile = 64;

/// A row's bytes stand for `scale * (byte - zero)`.
struct RowScale {
  float scale = 1;
  int zero = 128;
};

template <class T>
struct Matrix {
  T* items;
  int stride;

  KEEN_HD T* operator[](int row) const { return items + row * stride; }
};

struct LayerInput {
  Matrix<uint8_t> bytes;  ///< its rows are aligned to 16
  RowScale* scales;
  int rows;

  KEEN_HD LayerInput part(int first, int count) const {
    return {{bytes[first], bytes.stride}, scales + first, count};
  }
};

/// Pointers are to where the executor works.
struct Layer {
  /// The weights of so many outputs lie together, four inputs at a time. That suits dot products and tensor
  /// cores alike.
  static constexpr int kPanel = 32, kQuad = 4;

  int outputs, inputs;
  int8_t* weights;
  int* sums;  ///< of each output's weights
  float *scales, *biases;
  /// Two quads' pairs of products can be added in 16 bits.
  bool is_gentle = false;

  KEEN_HD int8_t& weight(int output, int input) const {
    const unsigned o = output, i = input;
    return weights[(o / kPanel * inputs + i / kQuad * kQuad) * kPanel + o % kPanel * kQuad + i % kQuad];
  }
  /// Some whole tiles of outputs.
  KEEN_HD Layer part(int first, int count) const {
    return {count, inputs, weights + first * inputs, sums + first, scales + first, biases + first, is_gentle};
  }
  /// From a sum of products, less the input's zero times the sum of the weights.
  KEEN_HD static float value(int sum, float scale, float input_scale, float bias) {
    return static_cast<float>(sum) * scale * input_scale + bias;
  }
};

struct LayerKernel {
  static void reference(const Layer& layer, const LayerInput& input, Matrix<float> output);
  /// On the calling thread.
  static void simd(SimdLevel level, const Layer& layer, const LayerInput& input, Matrix<float> output);
};

/// A layer as it is stored.
struct Linear {
  Linear() = default;
  /// Quantises `values`, which have a row for each output. Rows are padded to whole tiles.
  Linear(std::span<const float> values, std::vector<float> own_biases);

  int outputs() const { return static_cast<int>(biases.size()); }
  int inputs() const { return static_cast<int>(weights.size() / biases.size()); }

  std::vector<int8_t> weights;  ///< row by row
  std::vector<float> scales, biases;
};

/// Holds a layer where an executor works. Its functions wait for the GPU.
class PlacedLayer {
 public:
  const Layer& assign(const Executor& executor, const Linear& linear);
  /// All its figures are zero, for kernels to fill in.
  const Layer& clear(const Executor& executor, int outputs, int inputs);
  const Layer& layer() const { return layer_; }

 private:
  Layer layer_{};
  DeviceArray<int8_t> weights_;
  DeviceArray<int> sums_;
  DeviceArray<float> scales_, biases_;
};

}  // namespace keen
