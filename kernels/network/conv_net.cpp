#include "kernels/network/conv_net.h"

#include <bit>
#include <cassert>
#include <climits>

#include "common/error.h"

namespace keen {
namespace {

constexpr double kOne = 1 << kActivationBits;
/// Sums of products then reach four times as far as activations do.
constexpr int kMaxShift = 14;

int padded_channels(int channels) {
  return std::max(kMinChannels, static_cast<int>(std::bit_ceil<unsigned>(channels)));
}

double largest_of(std::span<const float> values) {
  double largest = 0;
  for (const float value : values) largest = std::max<double>(largest, std::abs(value));
  return largest;
}

template <class T>
T fixed(double value) {
  if (!(std::abs(value) < std::numeric_limits<T>::max() + 0.5))
    throw Error(Fault::decode, "the network has a weight that is too large for 16-bit arithmetic");
  return static_cast<T>(std::llround(value));
}

/// As `kStemInputs` has it.
ConvNet::Convolution on_rgbx(const ConvNet::Convolution& stem) {
  ConvNet::Convolution result{kStemInputs, std::vector<float>(stem.biases.size() * kStemInputs), stem.biases};
  for (size_t i = 0; i < stem.weights.size(); ++i) {
    const size_t output = i / 27, colour = 2 - i / 9 % 3, row = i / 3 % 3, column = i % 3;
    result.weights[output * kStemInputs + row * kStemRowInputs + 4 * column + colour] = stem.weights[i];
  }
  return result;
}

/// Q15 has no weights over one, so each channel's largest moves into the convolution before.
std::vector<int16_t> fold_depthwise(const ConvNet::Convolution& depthwise, ConvNet::Convolution& before) {
  const size_t channels = padded_channels(depthwise.outputs());
  std::vector<int16_t> table((BlockJob::kTaps + 1) * channels);
  for (size_t c = 0; c < depthwise.biases.size(); ++c) {
    const auto taps = std::span(depthwise.weights).subspan(c * BlockJob::kTaps, BlockJob::kTaps);
    const double gain = std::max(largest_of(taps), 1e-9) * 32768 / kQ15One;
    for (size_t tap = 0; tap < taps.size(); ++tap)
      table[tap * channels + c] = fixed<int16_t>(taps[tap] / gain * 32768);
    table[BlockJob::kTaps * channels + c] = fixed<int16_t>(depthwise.biases[c] * kOne);
    for (float& weight : std::span(before.weights).subspan(c * before.inputs, before.inputs))
      weight = static_cast<float>(weight * gain);
    before.biases[c] = static_cast<float>(before.biases[c] * gain);
  }
  return table;
}

}  // namespace

PlacedConvNet::PlacedConvNet(const Executor& executor, const ConvNet& network) {
  const Pointwise stem = place(executor, on_rgbx(network.stem), kStemInputs, 1);
  for (const ConvNet::Block& block : network.blocks) {
    ConvNet::Convolution pointwise = block.pointwise;
    BlockJob& job = steps_.emplace_back().job;
    job.depthwise = weights_.emplace_back().assign(executor, fold_depthwise(block.depthwise, pointwise));
    job.pointwise = place(executor, pointwise, padded_channels(pointwise.inputs), kOne);
    if (block.source.block < 0) job.stem = stem;
    if (block.has_relu) job.floor = 0;
    job.halvings = block.halvings;
    job.source = {nullptr, job.pointwise.inputs, block.halvings};
    job.coarse = {nullptr, job.pointwise.inputs, block.halvings + 1};
    job.output = {nullptr, job.pointwise.outputs, block.halvings};
    job.pooled = {nullptr, job.pointwise.outputs, block.halvings + 1};
  }
  plan_memory(network);
}

Pointwise PlacedConvNet::place(const Executor& executor, const ConvNet::Convolution& layer, int inputs,
                               double input_unit) {
  Pointwise placed{inputs, padded_channels(layer.outputs()), kMaxShift};
  const auto weight_unit = [&] { return std::ldexp(kOne / input_unit, placed.shift); };
  while (placed.shift > 1 && largest_of(layer.weights) * weight_unit() > INT16_MAX) --placed.shift;
  std::vector<int16_t> weights(static_cast<size_t>(inputs) * placed.outputs);
  std::vector<int> biases(placed.outputs);
  for (int output = 0; output < layer.outputs(); ++output) {
    for (int i = 0; i < layer.inputs; ++i)
      weights[placed.place_of(output, i)] =
          fixed<int16_t>(layer.weights[output * layer.inputs + i] * weight_unit());
    biases[output] = fixed<int>(std::ldexp(layer.biases[output] * kOne + 0.5, placed.shift));
  }
  placed.weights = weights_.emplace_back().assign(executor, weights);
  placed.biases = biases_.emplace_back().assign(executor, biases);
  return placed;
}

void PlacedConvNet::plan_memory(const ConvNet& network) {
  constexpr int kForGood = INT_MAX;
  const auto last_use_of = [&](const ConvNet::Source& tensor) {
    int last = -1;
    for (int i = 0; const ConvNet::Block& block : network.blocks) {
      if (block.source == tensor || block.coarse == tensor) last = i;
      ++i;
    }
    for (const auto& [name, output] : network.outputs) {
      if (tensor == ConvNet::Source{output.block}) last = kForGood;
    }
    return last;
  };
  const auto slot_of = [&](const ConvNet::Source& tensor) {
    return tensor.block < 0   ? -1
           : tensor.is_pooled ? steps_[tensor.block].pooled
                              : steps_[tensor.block].output;
  };
  std::vector<int> busy_until;
  for (int index = 0; Step & step : steps_) {
    const auto take_slot = [&](bool is_pooled) {
      const int last = last_use_of({index, is_pooled});
      if (last < 0) return -1;
      size_t slot = 0;
      while (slot < slots_.size() && (last == kForGood || busy_until[slot] >= index)) ++slot;
      if (slot == slots_.size()) slots_.push_back({last == kForGood}), busy_until.emplace_back();
      busy_until[slot] = last;
      slots_[slot].size =
          std::max<size_t>(slots_[slot].size, (is_pooled ? step.job.pooled : step.job.output).size_of(1));
      return static_cast<int>(slot);
    };
    step.source = slot_of(network.blocks[index].source);
    step.coarse = slot_of(network.blocks[index].coarse.value_or(ConvNet::Source{}));
    step.output = take_slot(false), step.pooled = take_slot(true);
    ++index;
  }
}

PlacedConvNet::Results PlacedConvNet::run(const Executor& executor, std::span<const Plane> pictures,
                                          DeviceArray<int16_t>& activations,
                                          DeviceArray<int16_t>& outputs) const {
  assert(pictures.size() <= BlockJob::kMaxInputs);
  Results results;
  int tiles = 0;
  for (const Plane& picture : pictures) {
    const NetworkInput& input = results.inputs.emplace_back(NetworkInput{picture, tiles});
    tiles += input.width(kMaxHalvings) * input.height(kMaxHalvings);
  }
  std::vector<size_t> starts;
  size_t sizes[2] = {Tensor::kMargin, Tensor::kMargin};
  for (const Slot& slot : slots_) {
    starts.push_back(sizes[slot.is_output]);
    sizes[slot.is_output] += round_up<size_t>(slot.size * tiles, kMaxBlockChannels) + Tensor::kMargin;
  }
  int16_t* const arrays[] = {activations.resize(executor, sizes[0]), outputs.resize(executor, sizes[1])};
  const auto data_of = [&](int slot) {
    return slot < 0 ? nullptr : arrays[slots_[slot].is_output] + starts[slot];
  };
  for (const Step& step : steps_) {
    BlockJob job = step.job;
    std::ranges::copy(results.inputs, job.inputs);
    job.input_count = static_cast<int>(pictures.size());
    job.source.data = data_of(step.source), job.coarse.data = data_of(step.coarse);
    job.output.data = data_of(step.output), job.pooled.data = data_of(step.pooled);
    dispatch<BlockKernel>(executor, job);
    results.blocks.push_back(step.output >= 0 && slots_[step.output].is_output ? job.output : Tensor{});
  }
  return results;
}

void PlacedConvNet::Results::download(const Executor& executor, DeviceArray<int16_t>& outputs) {
  auto* on_host = const_cast<int16_t*>(outputs.download(executor, outputs.size()).data());
  for (Tensor& tensor : blocks) {
    if (tensor.data) tensor.data = on_host + (tensor.data - outputs.data());
  }
}

}  // namespace keen
