#include "kernels/network/layer.h"

#include <cassert>
#include <cstring>
#include <numeric>

#include "kernels/network/row_values.h"

namespace keen {
namespace {

/// Times 255, it fits 16 bits.
constexpr int kMaxGentleSum = 128;

/// Of the weights whose products share 16 bits in a gentle layer, the largest sum of those of one sign.
template <class T>
auto largest_shared_sum(const T* weights, int count) {
  decltype(+T()) doubled = 0;
  for (int first = 0; first + 2 * Layer::kQuad <= count; first += 2 * Layer::kQuad) {
    for (const T* pair : {weights + first, weights + first + 2}) {
      const T a = pair[0], b = pair[1], c = pair[Layer::kQuad], d = pair[Layer::kQuad + 1];
      doubled =
          std::max(doubled, std::abs(a) + std::abs(b) + std::abs(c) + std::abs(d) + std::abs(a + b + c + d));
    }
  }
  return doubled / 2;
}

}  // namespace

void LayerKernel::reference(const Layer& layer, const LayerInput& input, Matrix<float> output) {
  for (int row = 0; row < input.rows; ++row) {
    const auto [scale, zero] = input.scales[row];
    for (int out = 0; out < layer.outputs; ++out) {
      int sum = -zero * layer.sums[out];
      for (int in = 0; in < layer.inputs; in += Layer::kQuad)
        sum = std::inner_product(input.bytes[row] + in, input.bytes[row] + in + Layer::kQuad,
                                 &layer.weight(out, in), sum);
      output[row][out] = Layer::value(sum, layer.scales[out], scale, layer.biases[out]);
    }
  }
}

Linear::Linear(std::span<const float> values, std::vector<float> own_biases) : biases(std::move(own_biases)) {
  const auto count = static_cast<int>(values.size() / biases.size());
  const size_t depth = round_up(count, kLayerTile);
  weights.resize(biases.size() * depth);
  for (size_t output = 0; output < biases.size(); ++output) {
    const float* from = &values[output * count];
    int8_t* to = &weights[output * depth];
    // Rounding four weights may add two to their sum.
    const float factor = std::min(kMaxWeight / largest_of<Alone>(from, count),
                                  (kMaxGentleSum - 2) / (largest_shared_sum(from, count) + 1e-12F));
    each_item<Alone>(count, [=](int i) { to[i] = static_cast<int8_t>(rounded(from[i] * factor)); });
    scales.push_back(1 / factor);
  }
}

const Layer& PlacedLayer::assign(const Executor& executor, const Linear& linear) {
  const int outputs = linear.outputs(), inputs = linear.inputs();
  assert(outputs % kLayerTile == 0 && inputs % kLayerTile == 0);
  std::vector<int8_t> packed(linear.weights.size());
  std::vector<int> sums;
  const Layer on_host{outputs, inputs, packed.data()};
  for (int out = 0; out < outputs; ++out) {
    const int8_t* row = &linear.weights[static_cast<size_t>(out) * inputs];
    sums.push_back(std::accumulate(row, row + inputs, 0));
    for (int in = 0; in < inputs; in += Layer::kQuad)
      std::memcpy(&on_host.weight(out, in), row + in, Layer::kQuad);
  }
  return layer_ = {outputs,
                   inputs,
                   weights_.assign(executor, packed),
                   sums_.assign(executor, sums),
                   scales_.assign(executor, linear.scales),
                   biases_.assign(executor, linear.biases),
                   largest_shared_sum(linear.weights.data(), outputs * inputs) <= kMaxGentleSum};
}

const Layer& PlacedLayer::clear(const Executor& executor, int outputs, int inputs) {
  Linear zeros;
  zeros.weights.resize(static_cast<size_t>(outputs) * inputs);
  zeros.scales = zeros.biases = std::vector<float>(outputs);
  assign(executor, zeros);
  layer_.is_gentle = false;
  return layer_;
}

}  // namespace keen
