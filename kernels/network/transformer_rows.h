// The steps of a transformer's block between its matrix products. Each ends in the bytes that the next takes.
#pragma once

#include "kernels/network/linear.h"
#include "kernels/network/transformer_weights.h"
#include "kernels/support/rows.h"

namespace keen {

/// Writes values of either sign as bytes about 128, and gives their step.
template <class Team, class Value>
KEEN_HD float quantise(int count, Value value, uint8_t* bytes) {
  const float factor = 127 / max_magnitude<Team>(count, value);
  each_item<Team>(count, [&](int i) { bytes[i] = static_cast<uint8_t>(rounded(value(i) * factor) + 128); });
  return 1 / factor;
}

/// Works each value out once, and leaves its bits in `memory`. Gives the function that reads it back.
template <class Team, class Value>
KEEN_HD auto kept_in(int32_t* memory, int count, Value value) {
  each_item<Team>(count, [&](int i) { memory[i] = std::bit_cast<int32_t>(value(i)); });
  return [=](int i) { return std::bit_cast<float>(memory[i]); };
}

/// Adds a layer's output to the tokens, and normalises them. Their mean is always zero, and the gains of the
/// normalisation are in the next layer, so only their size is left to be taken out.
struct AddJob {
  int count;
  LinearOutput layer;
  const float* before;
  float* tokens;
  uint8_t* bytes;
  RowScale* scales;

  template <class Team>
  KEEN_HD void run(int row) const {
    constexpr float kEpsilon = 1e-6F;
    const ptrdiff_t first = ptrdiff_t{row} * kTokenWidth;
    const auto added = layer.row(row, kTokenWidth);
    each_item<Team>(kTokenWidth, [&](int i) { tokens[first + i] = before[first + i] + added(i); });
    uint8_t* own = bytes + first;
    const float step = quantise<Team>(
        kTokenWidth, [&](int i) { return tokens[first + i]; }, own);
    const int squares =
        sum_of_items<Team>(kTokenWidth, [&](int i) { return (own[i] - 128) * (own[i] - 128); });
    if (Team::first() == 0)
      scales[row] = {step / std::sqrt(static_cast<float>(squares) * step * step / kTokenWidth + kEpsilon)};
  }
};

/// The keys and values of all tokens, head by head.
struct KeysAndValues {
  int tokens, stride;  ///< the second is padded
  int8_t *keys, *values;
  float* key_scales;
  int* key_zeros;  ///< what a key's product with a query of zeros gives
};

/// A row of it is one head of one token.
struct SplitHeadsJob {
  int count, first_token;
  LinearOutput layer;
  uint8_t* queries;
  float* query_scales;
  KeysAndValues all;

  template <class Team>
  KEEN_HD void run(int index) const {
    const int rows = count / kHeads, row = index / kHeads, head = index % kHeads, token = first_token + row;
    const auto output = layer.row(row, 3 * kTokenWidth);
    const auto part = [&](int which) {
      const int first = which * kTokenWidth + head * kHeadWidth;
      return kept_in<Team>(layer.products + ptrdiff_t{row} * 3 * kTokenWidth + first, kHeadWidth,
                           [&](int i) { return output(first + i); });
    };
    const float query_scale = quantise<Team>(kHeadWidth, part(0), queries + (head * rows + row) * kHeadWidth);
    if (Team::first() == 0) query_scales[head * rows + row] = query_scale;
    if (token >= all.tokens) return;

    const int place = head * all.stride + token;
    const auto key = part(1);
    const float factor = kMaxWeight / max_magnitude<Team>(kHeadWidth, key);
    int8_t* keys = all.keys + ptrdiff_t{place} * kHeadWidth;
    const int sum = sum_of_items<Team>(kHeadWidth, [&](int i) {
      const int own = rounded(key(i) * factor);
      keys[i] = static_cast<int8_t>(own);
      return own;
    });
    if (Team::first() == 0) all.key_scales[place] = 1 / factor, all.key_zeros[place] = 128 * sum;

    const auto value = part(2);
    int8_t* values = all.values + ptrdiff_t{head} * kHeadWidth * all.stride + token;
    each_item<Team>(kHeadWidth, [&](int i) {
      values[ptrdiff_t{i} * all.stride] =
          static_cast<int8_t>(std::min(std::max(rounded(value(i)), -kMaxWeight), +kMaxWeight));
    });
  }
};

/// A row of it is one token's attention in one head. Its weights are not yet divided by their sum.
struct SoftmaxJob {
  int count;
  int32_t* products;
  const float* query_scales;
  KeysAndValues all;
  uint8_t* weights;
  int* sums;

  /// 255 times 2^(-below / 256), within 0.3%: a float's bits are its logarithm but for a parabola.
  KEEN_HD static int weight_at(int below) {
    const int kept = std::min(below, 10 * 256), fraction = kept & 255;
    const int bits = std::bit_cast<int>(1.0F) - (kept << 15) - fraction * (256 - fraction) * 44;
    return rounded(std::bit_cast<float>(bits) * 255);
  }

  template <class Team>
  KEEN_HD void run(int row) const {
    // To 256ths of a power of two, and over the root of a head's width.
    const float scale = query_scales[row] * (256 * std::numbers::log2e_v<float> / 8);
    const int first_key = row / (count / kHeads) * all.stride;
    int32_t* logits = products + ptrdiff_t{row} * all.stride;
    uint8_t* own = weights + ptrdiff_t{row} * all.stride;
    const int maximum = max_of_items<Team>(all.tokens, [&](int i) {
      return logits[i] = rounded(static_cast<float>(logits[i] - all.key_zeros[first_key + i]) *
                                 (all.key_scales[first_key + i] * scale));
    });
    const int sum = sum_of_items<Team>(all.tokens, [&](int i) {
      const int weight = weight_at(maximum - logits[i]);
      own[i] = static_cast<uint8_t>(weight);
      return weight;
    });
    // The values past the last token are zero, so their weights do not matter.
    if (Team::first() == 0) sums[row] = sum;
  }
};

struct JoinHeadsJob {
  int count;
  const int32_t* products;  ///< head by head
  const int* sums;
  const float* value_scales;
  int32_t* spare;  ///< room for the tokens
  uint8_t* bytes;
  RowScale* scales;

  template <class Team>
  KEEN_HD void run(int row) const {
    int32_t* joined = spare + ptrdiff_t{row} * kTokenWidth;
    for (int head = 0; head < kHeads; ++head) {
      const int32_t* own = products + ptrdiff_t{head * count + row} * kHeadWidth;
      const float share = 1 / static_cast<float>(sums[head * count + row]);
      kept_in<Team>(joined + head * kHeadWidth, kHeadWidth, [&](int i) {
        return static_cast<float>(own[i]) * share * value_scales[head * kHeadWidth + i];
      });
    }
    const float step = quantise<Team>(
        kTokenWidth, [&](int i) { return std::bit_cast<float>(joined[i]); },
        bytes + ptrdiff_t{row} * kTokenWidth);
    if (Team::first() == 0) scales[row] = {step};
  }
};

struct GeluJob {
  int count;
  LinearOutput layer;
  uint8_t* bytes;
  RowScale* scales;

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

  template <class Team>
  KEEN_HD void run(int row) const {
    constexpr float kMinimum = -0.18F;
    const ptrdiff_t first = ptrdiff_t{row} * kHiddenWidth;
    const auto input = layer.row(row, kHiddenWidth);
    const auto value =
        kept_in<Team>(layer.products + first, kHiddenWidth, [&](int i) { return gelu(input(i)); });
    const float factor = 254 / (max_magnitude<Team>(kHiddenWidth, value) - kMinimum);
    const int zero = rounded(-kMinimum * factor);
    each_item<Team>(kHiddenWidth, [&](int i) {
      bytes[first + i] = static_cast<uint8_t>(rounded(value(i) * factor) + zero);
    });
    if (Team::first() == 0) scales[row] = {1 / factor, zero};
  }
};

}  // namespace keen
