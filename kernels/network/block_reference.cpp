#include "kernels/network/block.h"

namespace keen {
namespace {

using Channels = std::array<int16_t, kMaxBlockChannels>;

Channels applied(const Pointwise& layer, const Channels& inputs) {
  Channels outputs{};
  for (int output = 0; output < layer.outputs; ++output) {
    int64_t sum = layer.biases[output];
    for (int i = 0; i < layer.inputs; ++i)
      sum += int64_t{inputs[i]} * layer.weights[layer.place_of(output, i)];
    outputs[output] = static_cast<int16_t>(layer.finished(static_cast<int>(sum)));
  }
  return outputs;
}

Channels source_at(const BlockJob& job, const NetworkInput& input, int x, int y) {
  Channels values{};
  if (job.stem.weights) {
    for (int i = 0; i < kStemInputs; ++i) {
      const int column = 2 * x - 1 + i % kStemRowInputs / 4, row = 2 * y - 1 + i / kStemRowInputs;
      if (input.picture.bounds().contains(column, row))
        values[i] = static_cast<int16_t>(input.picture.sample(column, row, i % 4));
    }
    values = applied(job.stem, values);
    for (int16_t& value : values) value = std::max<int16_t>(value, 0);
    return values;
  }
  for (int c = 0; c < job.source.channels; ++c) {
    values[c] = static_cast<int16_t>(job.source.at(input, x, y)[c] +
                                     (job.coarse.data ? job.coarse.at(input, x / 2, y / 2)[c] : 0));
  }
  return values;
}

void run_on(const BlockJob& job, const NetworkInput& input) {
  const int width = input.width(job.halvings), height = input.height(job.halvings);
  const int channels = job.pointwise.outputs;
  // With a border of zeros.
  std::vector<Channels> middle(static_cast<size_t>(width + 2) * (height + 2));
  const auto middle_at = [&](int x, int y) -> Channels& { return middle[(y + 1) * (width + 2) + x + 1]; };
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) middle_at(x, y) = applied(job.pointwise, source_at(job, input, x, y));
  }
  for (int y = 0; y < height; ++y) {
    for (int i = 0; i < width * channels; ++i) {
      const int x = i / channels, c = i % channels;
      int sum = job.depthwise[BlockJob::kTaps * channels + c];
      for (int tap = 0; tap < BlockJob::kTaps; ++tap)
        sum += scale(middle_at(x + tap % 3 - 1, y + tap / 3 - 1)[c], job.depthwise[tap * channels + c]);
      const int16_t value = std::max(static_cast<int16_t>(sum), static_cast<int16_t>(job.floor));
      if (job.output.data) job.output.at(input, x, y)[c] = value;
      if (!job.pooled.data) continue;
      int16_t& highest = job.pooled.at(input, x / 2, y / 2)[c];
      highest = x % 2 == 0 && y % 2 == 0 ? value : std::max(highest, value);
    }
  }
}

}  // namespace

void BlockKernel::reference(const BlockJob& job) {
  for (const NetworkInput& input : std::span(job.inputs, job.input_count)) run_on(job, input);
}

}  // namespace keen
