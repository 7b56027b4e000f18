// A transformer in two jobs that take turns: attention, which needs all tokens, and all that lies between one
// attention and the next, which each token does by itself.
#pragma once

#include "kernels/network/chunks.h"
#include "kernels/network/transformer_weights.h"

namespace keen {

/// What attention takes. Keys and values are the weights of layers, head by head.
struct Heads {
  /// Logits are in 256ths of a power of two. This bias leaves them whole, in the bits of a float.
  static constexpr float kLogitBias = 3 << 22;

  LayerInput queries;  ///< `padded` rows for each head
  Layer keys, values;
  int padded;  ///< the count of tokens

  KEEN_HD Layer keys_of(int head) const { return keys.part(head * padded, padded); }
  KEEN_HD Layer values_of(int head) const { return values.part(head * kHeadWidth, kHeadWidth); }

  /// From one head of a token's queries (0), keys (1) or values (2). `bytes` is room for as many.
  template <class Team>
  KEEN_HD void take(int which, int token, int head, const float* floats, uint8_t* bytes) const {
    const int place = head * padded + token;
    const auto same = [](int byte) { return byte; };
    if (which == 0) {
      const float step = quantise<Team>(floats, kHeadWidth, queries.bytes[place]).step;
      // Over the root of a head's width.
      if (Team::first() == 0) queries.scales[place] = {step * (256 * std::numbers::log2e_v<float> / 8)};
    } else if (which == 1) {
      const float largest = largest_of<Team>(floats, kHeadWidth), factor = kMaxWeight / largest;
      const int sum = to_bytes<Team>(
          floats, kHeadWidth, bytes, [=](float key) { return rounded(key * factor); }, same);
      each_item<Team>(kHeadWidth / Layer::kQuad, [=, own = &keys.weight(place, 0)](int quad) {
        reinterpret_cast<Quad*>(own)[quad * Layer::kPanel] = reinterpret_cast<const Quad*>(bytes)[quad];
      });
      if (Team::first() == 0)
        keys.sums[place] = sum, keys.scales[place] = largest * (1.0F / kMaxWeight),
        keys.biases[place] = kLogitBias;
    } else {
      to_bytes<Team>(
          floats, kHeadWidth, bytes,
          [](float value) { return std::min(std::max(rounded(value), -kMaxWeight), +kMaxWeight); }, same);
      each_item<Team>(kHeadWidth / Layer::kQuad, [=, layer = values](int quad) {
        int8_t* own = &layer.weight(head * kHeadWidth + quad * Layer::kQuad, token);
        const Quad four = reinterpret_cast<const Quad*>(bytes)[quad];
        for (int i = 0; i < Layer::kQuad; ++i) own[i * Layer::kQuad] = four.at[i];
      });
    }
  }

 private:
  struct alignas(Layer::kQuad) Quad {
    int8_t at[Layer::kQuad];
  };
};

/// A task is one head, for a chunk of tokens.
struct AttentionJob {
  Chunks chunks;
  Heads heads;
  Matrix<float> mixed;

  int count() const { return kHeads * chunks.count(); }
  size_t scratch_bytes() const { return memory().size(); }
  KEEN_HD ChunkMemory memory() const { return {chunks.size, heads.padded, heads.padded}; }

  template <class Machine>
  KEEN_HD void run(Machine machine, int task, uint8_t* scratch) const {
    using Team = typename Machine::Team;
    const int head = task / chunks.count(), chunk = task % chunks.count(), first = chunk * chunks.size;
    const Matrix<float> logits = memory().floats(scratch);
    const LayerInput weights = memory().input(scratch, chunks.rows_in(chunk));
    machine.apply(heads.keys_of(head), heads.queries.part(head * heads.padded + first, weights.rows), logits);
    machine.each_row(weights.rows, [&](int row) {
      // Those of the padding are zero, which is far below the rest.
      const int maximum =
          max_over<Team>(logits[row], heads.padded, [](float logit) { return std::bit_cast<int>(logit); });
      const int sum = to_bytes<Team>(
          logits[row], heads.padded, weights.bytes[row],
          [=](float logit) { return weight_at(maximum - std::bit_cast<int>(logit)); },
          [](int weight) { return weight; });
      if (Team::first() == 0) weights.scales[row] = {1 / static_cast<float>(sum), 0};
    });
    machine.apply_narrow(heads.values_of(head), weights, {mixed[first] + head * kHeadWidth, mixed.stride},
                         logits);
  }

  /// 255 times 2^(-below / 256), within 0.3%: a float's bits are its logarithm but for a parabola.
  KEEN_HD static int weight_at(int below) {
    const int kept = std::min(below, 10 * 256), fraction = kept & 255;
    const int bits = std::bit_cast<int>(1.0F) - (kept << 15) - fraction * (256 - fraction) * 44;
    return rounded(std::bit_cast<float>(bits) * 255);
  }
};

/// Ends one block, or starts the next, or both. Layers that it does not need have no outputs.
///
/// The hidden layer is cut in three slices, as are the queries, keys and values. With one share, a task takes
/// all three for its chunk. With three, a GPU's processors each read a third of the weights, but then a job
/// cannot both end a block and start one.
struct TokenJob {
  static constexpr int kSlices = kHiddenSlices;
  static_assert(kSlices == 3);

  Chunks chunks;
  int shares = 1;
  bool ends = false, starts = false;
  Layer embed{}, project{}, expand{}, contract[kSlices]{}, attend{};
  LayerInput patches;
  Matrix<float> positions, mixed, tokens, attended;
  Matrix<float> slices;  ///< what each adds, side by side; the host has them in its scratch memory
  Heads heads;
  LayerInput normalised;  ///< takes the tokens if no block follows

  int count() const { return chunks.count() * shares; }
  size_t scratch_bytes() const { return memory().size(); }

  template <class Machine>
  KEEN_HD void run(Machine machine, int task, uint8_t* scratch) const {
    const int chunk = task / shares, first = chunk * chunks.size;
    const Matrix<float> floats = memory().floats(scratch);
    const LayerInput input = memory().input(scratch, chunks.rows_in(chunk));
    const Task own{
        first,
        task % shares,
        floats,
        !slices.items ? Matrix<float>{floats[0] + kSliceWidth, floats.stride}
                      : Matrix<float>{slices[first], slices.stride},
        input,
        {{input.bytes[0] + kTokenWidth, input.bytes.stride}, input.scales + chunks.size, input.rows}};
    if (ends) end_block(machine, own);
    if (starts) start_block(machine, own);
  }

 private:
  struct Task {
    int first, share;
    Matrix<float> floats, slices;
    LayerInput input, hidden;
  };

  KEEN_HD ChunkMemory memory() const {
    return {chunks.size, kSliceWidth + (slices.items ? 0 : kSlices * kTokenWidth), kTokenWidth + kSliceWidth};
  }

  template <class Machine>
  KEEN_HD void end_block(Machine machine, const Task& task) const {
    using Team = typename Machine::Team;
    const LayerInput& input = task.input;
    machine.each_row(input.rows, [&](int row) {
      const float step = quantise<Team>(mixed[task.first + row], kTokenWidth, input.bytes[row]).step;
      if (Team::first() == 0) input.scales[row] = {step};
    });
    machine.apply(project, input, task.floats);
    machine.each_row(input.rows, [&](int row) {
      combine<Team>(task.floats[row], kTokenWidth, std::plus(), task.floats[row], tokens[task.first + row]);
      keep_and_normalise<Team>(task, row, attended, input);
    });
    for (int slice = task.share; slice < kSlices; slice += shares) {
      machine.apply(expand.part(slice * kSliceWidth, kSliceWidth), input, task.floats);
      machine.each_row(input.rows, [&](int row) {
        activate<Team>(task.floats[row], task.hidden.bytes[row], task.hidden.scales[row]);
      });
      machine.apply(contract[slice], task.hidden, {task.slices[0] + slice * kTokenWidth, task.slices.stride});
    }
  }

  template <class Machine>
  KEEN_HD void start_block(Machine machine, const Task& task) const {
    using Team = typename Machine::Team;
    const int rows = task.input.rows;
    if (attend.outputs == 0 && task.share > 0) return;
    if (embed.outputs > 0) machine.apply(embed, patches.part(task.first, rows), task.floats);
    machine.each_row(rows, [&](int row) {
      float* own = task.floats[row];
      const float* added = task.slices[row];
      if (embed.outputs > 0) {
        combine<Team>(own, kTokenWidth, std::plus(), own, positions[task.first + row]);
      } else {
        combine<Team>(
            own, kTokenWidth, [](float token, float a, float b, float c) { return token + a + b + c; },
            attended[task.first + row], added, added + kTokenWidth, added + 2 * kTokenWidth);
      }
      keep_and_normalise<Team>(task, row, tokens,
                               attend.outputs > 0 ? task.input : normalised.part(task.first, rows));
    });
    for (int which = task.share; which < kSlices && attend.outputs > 0; which += shares) {
      machine.apply(attend.part(which * kTokenWidth, kTokenWidth), task.input, task.floats);
      machine.each_small_row(rows * kHeads, [&](int index) {
        const int row = index / kHeads, head = index % kHeads;
        heads.take<typename Machine::SmallTeam>(which, task.first + row, head,
                                                task.floats[row] + head * kHeadWidth,
                                                task.hidden.bytes[row] + head * kHeadWidth);
      });
    }
  }

  /// A token's mean is always zero, and the gains of the normalisation are in the next layer, so only its
  /// size is left to be taken out.
  template <class Team>
  KEEN_HD static void keep_and_normalise(const Task& task, int row, Matrix<float> kept,
                                         const LayerInput& target) {
    constexpr float kEpsilon = 1e-6F;
    if (task.share == 0)
      combine<Team>(
          kept[task.first + row], kTokenWidth, [](float value) { return value; }, task.floats[row]);
    const auto [step, squares] = quantise<Team>(task.floats[row], kTokenWidth, target.bytes[row]);
    if (Team::first() == 0)
      target.scales[row] = {
          step / std::sqrt(static_cast<float>(squares) * step * step * (1.0F / kTokenWidth) + kEpsilon)};
  }

  template <class Team>
  KEEN_HD static void activate(float* values, uint8_t* bytes, RowScale& scale) {
    constexpr float kMinimum = -0.18F;
    combine<Team>(
        values, kSliceWidth, [](float value) { return gelu(value); }, values);
    const float range = largest_of<Team>(values, kSliceWidth) - kMinimum, factor = 254 / range;
    const int zero = rounded(-kMinimum * factor);
    to_bytes<Team>(
        values, kSliceWidth, bytes, [=](float value) { return rounded(value * factor) + zero; },
        [](int) { return 0; });
    if (Team::first() == 0) scale = {range * (1.0F / 254), zero};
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
