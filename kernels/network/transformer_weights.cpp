// Constant factors and offsets are folded into the layers beside them. Each layer that adds to the tokens has
// the mean of its outputs taken out, which no later layer could see through its normalisation.
#include "kernels/network/transformer_weights.h"

#include <numeric>

#include "common/error.h"
#include "kernels/resample/cubic.h"

namespace keen {
namespace {

/// The positions were trained on a square of this side.
constexpr int kTrainedSide = 37;
/// A value's bytes end at this many times its size for a token of noise. Its own range would need a pass over
/// all tokens.
constexpr float kValueRange = 4;

/// A layer in floating point.
struct Dense {
  Dense(const TransformerWeights::Tensors& tensors, const std::string& name, size_t outputs,
        size_t own_inputs)
      : inputs(own_inputs) {
    const auto own = tensors(name + ".weight", outputs * inputs), bias = tensors(name + ".bias", outputs);
    weights.assign(own.begin(), own.end());
    biases.assign(bias.begin(), bias.end());
  }

  std::span<float> row(size_t output) { return std::span(weights).subspan(output * inputs, inputs); }
  /// For inputs that lack their gains, if there are any, and their offsets.
  Dense& after(std::span<const float> gains, std::span<const float> offsets) {
    for (size_t output = 0; output < biases.size(); ++output) {
      const std::span own = row(output);
      biases[output] += std::transform_reduce(own.begin(), own.end(), offsets.begin(), 0.0F);
      for (size_t i = 0; i < gains.size(); ++i) own[i] *= gains[i];
    }
    return *this;
  }
  void scale(size_t output, float factor) {
    for (float& weight : row(output)) weight *= factor;
    biases[output] *= factor;
  }
  /// As a layer that adds to the tokens, with these gains if there are any.
  Dense& added(std::span<const float> gains) {
    for (size_t output = 0; output < gains.size(); ++output) scale(output, gains[output]);
    std::vector<float> means(inputs);
    for (size_t output = 0; output < kTokenWidth; ++output)
      std::ranges::transform(means, row(output), means.begin(),
                             [](float mean, float weight) { return mean + weight / kTokenWidth; });
    for (size_t output = 0; output < kTokenWidth; ++output)
      std::ranges::transform(row(output), means, row(output).begin(), std::minus());
    centre(biases);
    return *this;
  }
  Linear quantised() const { return {weights, biases}; }
  /// For some of its inputs. The first slice has the biases.
  Linear slice(size_t first, size_t count) {
    std::vector<float> some;
    for (size_t output = 0; output < biases.size(); ++output) {
      const std::span own = row(output).subspan(first, count);
      some.insert(some.end(), own.begin(), own.end());
    }
    return {some, first == 0 ? biases : std::vector<float>(biases.size())};
  }

  static void centre(std::span<float> token) {
    const float mean = std::accumulate(token.begin(), token.end(), 0.0F) / kTokenWidth;
    for (float& value : token) value -= mean;
  }

  size_t inputs;
  std::vector<float> weights, biases;
};

TransformerWeights::Block block_of(const TransformerWeights::Tensors& tensors, const std::string& name) {
  const auto vector = [&](const std::string& part) { return tensors(name + part, kTokenWidth); };
  const auto normalised = [&](const char* part, const std::string& norm, int outputs) {
    return std::move(Dense(tensors, name + part, outputs, kTokenWidth)
                         .after(vector(norm + ".weight"), vector(norm + ".bias")));
  };
  Dense attend = normalised("attention.attention.query", "norm1", kTokenWidth),
        keys = normalised("attention.attention.key", "norm1", kTokenWidth),
        values = normalised("attention.attention.value", "norm1", kTokenWidth);
  Dense project(tensors, name + "attention.output.dense", kTokenWidth, kTokenWidth);
  // Attention is a weighted mean, so the values' biases can be added after it. The keys' change no weight.
  project.after({}, values.biases);
  TransformerWeights::Block block;
  for (int i = 0; i < kTokenWidth; ++i) {
    const std::span own = values.row(i);
    const float size = std::sqrt(std::transform_reduce(own.begin(), own.end(), own.begin(), 1e-20F));
    values.scale(i, 1 / block.value_scales.emplace_back(kValueRange * size / kMaxWeight));
  }
  for (const Dense* part : {&keys, &values})
    attend.weights.insert(attend.weights.end(), part->weights.begin(), part->weights.end());
  attend.biases.resize(size_t{3} * kTokenWidth);
  block.attend = attend.quantised();
  block.project = project.added(vector("layer_scale1.lambda1")).quantised();
  block.expand = normalised("mlp.fc1", "norm2", kHiddenWidth).quantised();
  Dense contract(tensors, name + "mlp.fc2", kTokenWidth, kHiddenWidth);
  contract.added(vector("layer_scale2.lambda1"));
  for (size_t i = 0; i < kHiddenSlices; ++i) block.contract[i] = contract.slice(i * kSliceWidth, kSliceWidth);
  return block;
}

}  // namespace

TransformerWeights::TransformerWeights(const Executor& host, const Tensors& tensors, int block_count)
    : blocks(block_count) {
  // Of ImageNet's red, green and blue, by which it was trained.
  constexpr float kMeans[] = {0.485F, 0.456F, 0.406F}, kDeviations[] = {0.229F, 0.224F, 0.225F};
  std::vector<float> gains, offsets;
  for (int channel = 0; channel < 3; ++channel) {
    gains.insert(gains.end(), size_t{kPatchSide} * kPatchSide, 1 / (255 * kDeviations[channel]));
    offsets.resize(gains.size(), (128.0F / 255 - kMeans[channel]) / kDeviations[channel]);
  }
  embed = Dense(tensors, "embeddings.patch_embeddings.projection", kTokenWidth, gains.size())
              .after(gains, offsets)
              .added({})
              .quantised();

  const auto places =
      tensors("embeddings.position_embeddings", size_t{1 + kTrainedSide * kTrainedSide} * kTokenWidth);
  trained_positions_.assign(places.begin() + kTokenWidth, places.end());
  std::ranges::transform(tensors("embeddings.cls_token", kTokenWidth), places,
                         std::back_inserter(class_token_), std::plus());
  host.workers->split(block_count, 1, [&](int begin, int end) {
    for (int i = begin; i < end; ++i) blocks[i] = block_of(tensors, text_of("encoder.layer.", i, "."));
  });
}

std::vector<float> TransformerWeights::positions(int columns, int rows) const {
  std::vector<float> all(static_cast<size_t>(columns) * rows * kTokenWidth);
  const auto taps = [](int index, int count) {
    const float place = (static_cast<float>(index) + 0.5F) * kTrainedSide / static_cast<float>(count) - 0.5F;
    return std::pair(static_cast<int>(std::floor(place)) - 1, cubic_weights(place - std::floor(place)));
  };
  for (int patch = 0; patch < columns * rows; ++patch) {
    const auto [left, across] = taps(patch % columns, columns);
    const auto [top, down] = taps(patch / columns, rows);
    float* token = &all[static_cast<size_t>(patch) * kTokenWidth];
    for (int tap = 0; tap < 16; ++tap) {
      const size_t source =
          replicate(top + tap / 4, kTrainedSide) * kTrainedSide + replicate(left + tap % 4, kTrainedSide);
      const float weight = across[tap % 4] * down[tap / 4];
      for (int i = 0; i < kTokenWidth; ++i) token[i] += weight * trained_positions_[source * kTokenWidth + i];
    }
  }
  // It goes through the first layer as a patch of mid grey, which gives that layer's biases.
  std::ranges::transform(class_token_, embed.biases, std::back_inserter(all), std::minus());
  for (size_t first = 0; first < all.size(); first += kTokenWidth)
    Dense::centre(std::span(all).subspan(first, kTokenWidth));
  return all;
}

}  // namespace keen
