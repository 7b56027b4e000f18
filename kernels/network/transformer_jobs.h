// A transformer in two jobs that take turns: attention, which needs all tokens, and all that lies between one
// attention and the next, which each token does by itself.
#pragma once

#include "kernels/network/chunks.h"
#include "kernels/network/transformer_weights.h"

namespace keen {

/// Writes values of either sign as bytes about 128, and gives their step.
template <class Team, int kCount>
KEEN_HD float quantise(const float* values, uint8_t* bytes) {
  const float factor = 127 / max_magnitude<Team>(kCount, [=](int i) { return values[i]; });
  each_item<Team>(kCount, [=](int i) { bytes[i] = static_cast<uint8_t>(rounded(values[i] * factor) + 128); });
  return 1 / factor;
}

/// What attention takes. Keys and values are the weights of layers, head by head.
struct Heads {
  /// Logits are in 256ths of a power of two. This bias leaves them whole, in the bits of a float.
  static constexpr float kLogitBias = 3 << 22;

  LayerInput queries;  ///< `padded` rows for each head
  Layer keys, values;
  int padded;  ///< the count of tokens

  KEEN_HD Layer keys_of(int head) const { return keys.part(head * padded, padded); }
  KEEN_HD Layer values_of(int head) const { return values.part(head * kHeadWidth, kHeadWidth); }

  /// From a token's queries, keys and values, for one head.
  template <class Team>
  KEEN_HD void take(int token, int head, const float* all) const {
    const int place = head * padded + token;
    const float *query = all + head * kHeadWidth, *key = query + kTokenWidth, *value = key + kTokenWidth;
    const float step = quantise<Team, kHeadWidth>(query, queries.bytes[place]);
    const float factor = kMaxWeight / max_magnitude<Team>(kHeadWidth, [=](int i) { return key[i]; });
    const auto key_at = [=](int i) { return rounded(key[i] * factor); };
    const int sum = sum_of_items<Team>(kHeadWidth, key_at);
    spread_items<Team, kHeadWidth>(key_at, [own = &keys.weight(place, 0)](int i) -> int8_t& {
      return own[i / Layer::kQuad * Layer::kQuad * Layer::kPanel + i % Layer::kQuad];
    });
    const auto value_at = [=](int i) {
      return std::min(std::max(rounded(value[i]), -kMaxWeight), +kMaxWeight);
    };
    spread_items<Team, kHeadWidth>(
        value_at, [own = &values.weight(head * kHeadWidth, token), this](int i) -> int8_t& {
          return own[i / Layer::kPanel * Layer::kPanel * padded + i % Layer::kPanel * Layer::kQuad];
        });
    if (Team::first() != 0) return;
    // Over the root of a head's width.
    queries.scales[place] = {step * (256 * std::numbers::log2e_v<float> / 8)};
    keys.sums[place] = sum, keys.scales[place] = 1 / factor, keys.biases[place] = kLogitBias;
  }
};

/// A task is one head, for a chunk of tokens.
struct AttentionJob {
  Chunks chunks;
  Heads heads;
  Matrix<float> mixed;

  int count() const { return kHeads * chunks.count(); }
  size_t scratch_bytes() const { return ChunkMemory{chunks.size, heads.padded}.size(); }

  template <class Machine>
  KEEN_HD void run(Machine machine, int task, uint8_t* scratch) const {
    using Team = typename Machine::Team;
    const int head = task / chunks.count(), chunk = task % chunks.count(), first = chunk * chunks.size;
    const ChunkMemory memory{chunks.size, heads.padded};
    const Matrix<float> logits = memory.floats(scratch);
    const LayerInput weights = memory.input(scratch, chunks.rows_in(chunk));
    machine.apply(heads.keys_of(head), heads.queries.part(head * heads.padded + first, weights.rows), logits);
    machine.each_row(weights.rows, [&](int row) {
      // Those of the padding are zero, which is far below the rest.
      const auto logit = [own = logits[row]](int i) { return std::bit_cast<int>(own[i]); };
      const int maximum = max_of_items<Team>(heads.padded, logit);
      const int sum = sum_of_items<Team>(heads.padded, [=, own = weights.bytes[row]](int i) {
        const int weight = weight_at(maximum - logit(i));
        own[i] = static_cast<uint8_t>(weight);
        return weight;
      });
      if (Team::first() == 0) weights.scales[row] = {1 / static_cast<float>(sum), 0};
    });
    machine.apply(heads.values_of(head), weights, {mixed[first] + head * kHeadWidth, mixed.stride});
  }

  /// 255 times 2^(-below / 256), within 0.3%: a float's bits are its logarithm but for a parabola.
  KEEN_HD static int weight_at(int below) {
    const int kept = std::min(below, 10 * 256), fraction = kept & 255;
    const int bits = std::bit_cast<int>(1.0F) - (kept << 15) - fraction * (256 - fraction) * 44;
    return rounded(std::bit_cast<float>(bits) * 255);
  }
};

/// Ends one block and starts the next. Layers that it does not need have no outputs.
struct TokenJob {
  Chunks chunks;
  Layer embed{}, project{}, expand{}, contract{}, attend{};
  LayerInput patches;
  Matrix<float> positions, mixed, tokens;
  Heads heads;
  LayerInput normalised;  ///< takes the tokens if no block follows

  int count() const { return chunks.count(); }
  size_t scratch_bytes() const { return ChunkMemory{chunks.size, kHiddenWidth}.size(); }

  template <class Machine>
  KEEN_HD void run(Machine machine, int chunk, uint8_t* scratch) const {
    using Team = typename Machine::Team;
    const int first = chunk * chunks.size, rows = chunks.rows_in(chunk);
    const ChunkMemory memory{chunks.size, kHiddenWidth};
    const Matrix<float> floats = memory.floats(scratch);
    const LayerInput input = memory.input(scratch, rows);
    const auto add_to = [&](Matrix<float> before, const LayerInput& target) {
      machine.each_row(rows, [&](int row) {
        add<Team>(floats[row], before[first + row], tokens[first + row], target.bytes[row],
                  target.scales[row]);
      });
    };
    if (embed.outputs > 0) {
      machine.apply(embed, patches.part(first, rows), floats);
      add_to(positions, input);
    } else {
      machine.each_row(rows, [&](int row) {
        const float step = quantise<Team, kTokenWidth>(mixed[first + row], input.bytes[row]);
        if (Team::first() == 0) input.scales[row] = {step};
      });
      machine.apply(project, input, floats);
      add_to(tokens, input);
      machine.apply(expand, input, floats);
      machine.each_row(rows,
                       [&](int row) { activate<Team>(floats[row], input.bytes[row], input.scales[row]); });
      machine.apply(contract, input, floats);
      if (attend.outputs == 0) return add_to(tokens, normalised.part(first, rows));
      add_to(tokens, input);
    }
    machine.apply(attend, input, floats);
    machine.each_row(rows, [&](int row) {
      KEEN_UNROLL
      for (int head = 0; head < kHeads; ++head) heads.take<Team>(first + row, head, floats[row]);
    });
  }

  /// Adds a layer's output to a token, and normalises it. Its mean is always zero, and the gains of the
  /// normalisation are in the next layer, so only its size is left to be taken out.
  template <class Team>
  KEEN_HD static void add(float* values, const float* before, float* token, uint8_t* bytes, RowScale& scale) {
    constexpr float kEpsilon = 1e-6F;
    each_item<Team>(kTokenWidth, [=](int i) { values[i] += before[i]; });
    each_item<Team>(kTokenWidth, [=](int i) { token[i] = values[i]; });
    const float step = quantise<Team, kTokenWidth>(values, bytes);
    const int squares =
        sum_of_items<Team>(kTokenWidth, [=](int i) { return (bytes[i] - 128) * (bytes[i] - 128); });
    if (Team::first() == 0)
      scale = {step / std::sqrt(static_cast<float>(squares) * step * step / kTokenWidth + kEpsilon)};
  }

  template <class Team>
  KEEN_HD static void activate(float* values, uint8_t* bytes, RowScale& scale) {
    constexpr float kMinimum = -0.18F;
    const float maximum =
        max_magnitude<Team>(kHiddenWidth, [=](int i) { return values[i] = gelu(values[i]); });
    const float factor = 254 / (maximum - kMinimum);
    const int zero = rounded(-kMinimum * factor);
    each_item<Team>(kHiddenWidth,
                    [=](int i) { bytes[i] = static_cast<uint8_t>(rounded(values[i] * factor) + zero); });
    if (Team::first() == 0) scale = {1 / factor, zero};
  }

  /// Within 0.002, by a least-squares fit of the normal distribution, which is 0 and 1 past 3.6.
  KEEN_HD static float gelu(float x) {
    constexpr int kEnd = std::bit_cast<int>(3.6F);
    const int bits = std::bit_cast<int>(x);
    const float size = std::bit_cast<float>(std::min(bits & INT32_MAX, +kEnd)), s = size * size;
    const float tail =
        0.5F -
        size * (3.92338982e-01F + s * (-5.79714568e-02F +
                                       s * (6.18144918e-03F + s * (-3.55688359e-04F + s * 8.29000141e-06F))));
    return std::bit_cast<float>(std::max(bits, 0)) - size * tail;
  }
};

}  // namespace keen
