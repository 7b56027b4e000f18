#include "kernels/network/linear.h"

#include <numeric>

#include "kernels/support/rows.h"

namespace keen {

Linear::Linear(std::span<const float> values, std::vector<float> own_biases) : biases(std::move(own_biases)) {
  const auto count = static_cast<int>(values.size() / biases.size());
  const size_t depth = round_up(count, kMatmulTile);
  weights.resize(biases.size() * depth);
  for (size_t output = 0; output < biases.size(); ++output) {
    const float* from = &values[output * count];
    int8_t* to = &weights[output * depth];
    const float factor = kMaxWeight / max_magnitude<Alone>(count, [=](int i) { return from[i]; });
    each_item<Alone>(count, [=](int i) { to[i] = static_cast<int8_t>(rounded(from[i] * factor)); });
    scales.push_back(1 / factor);
  }
}

PlacedLinear::PlacedLinear(const Executor& executor, const Linear& layer, int rows) {
  matmul_.assign(executor, {rows, layer.outputs(), layer.inputs()}, layer.weights);
  std::vector<int> sums;
  for (auto row = layer.weights.begin(); row != layer.weights.end(); row += layer.inputs())
    sums.push_back(std::accumulate(row, row + layer.inputs(), 0));
  sums_.assign(executor, sums);
  scales_.assign(executor, layer.scales);
  biases_.assign(executor, layer.biases);
}

}  // namespace keen
