// The steps from a patch's token to its score.
#pragma once

#include "kernels/inspect/score/features/view_jobs.h"
#include "kernels/inspect/score/score_map.h"
#include "kernels/network/chunks.h"
#include "kernels/network/transformer_weights.h"

namespace keen {

/// Patches as they are compared: `kTokenWidth` bytes about 128 for each, with scales of one.
struct Descriptors {
  LayerInput input;
  int* norms;  ///< the sums of their squares

  KEEN_HD Descriptors part(int first, int count) const { return {input.part(first, count), norms + first}; }
};

/// More than any squared distance.
inline constexpr int kFarSquare = 1 << 23;

struct DescribeJob {
  Chunks chunks;
  Layer whitening;
  LayerInput tokens;
  Descriptors descriptors;

  int count() const { return chunks.count(); }
  size_t scratch_bytes() const { return ChunkMemory{chunks.size, kTokenWidth}.size(); }

  template <class Machine>
  KEEN_HD void run(Machine machine, int chunk, uint8_t* scratch) const {
    using Team = typename Machine::Team;
    const int first = chunk * chunks.size, rows = chunks.rows_in(chunk);
    const Matrix<float> whitened = ChunkMemory{chunks.size, kTokenWidth}.floats(scratch);
    machine.apply(whitening, tokens.part(first, rows), whitened);
    machine.each_row(rows, [&](int row) {
      const Descriptors own = descriptors.part(first + row, 1);
      const auto byte_of = [](float value) {
        return std::min(std::max(rounded(value), -kMaxWeight), +kMaxWeight) + 128;
      };
      const int norm = to_bytes<Team>(whitened[row], kTokenWidth, own.input.bytes[0], byte_of,
                                      [](int byte) { return (byte - 128) * (byte - 128); });
      if (Team::first() == 0) *own.norms = norm, *own.input.scales = {};
    });
  }
};

/// Finds the squared distance from each patch to the nearest entry of a coreset. A task is a chunk of
/// patches, and one share of the entries.
struct NearestJob {
  static constexpr int kEntriesAtOnce = 512;
  /// A GPU has about so many times more processors than there are chunks.
  static constexpr int kMaxShares = 3;

  Chunks chunks;
  /// Gives `kFarSquare`, plus twice the product with an entry, less its norm. That is a whole number,
  /// exactly.
  Layer entries;
  int shares;
  Descriptors patches;
  int* squares;  ///< `shares` for each patch

  int count() const { return chunks.count() * shares; }
  size_t scratch_bytes() const { return ChunkMemory{chunks.size, kEntriesAtOnce}.size(); }

  template <class Machine>
  KEEN_HD void run(Machine machine, int task, uint8_t* scratch) const {
    using Team = typename Machine::Team;
    const int chunk = task / shares, share = task % shares, first = chunk * chunks.size;
    const Descriptors own = patches.part(first, chunks.rows_in(chunk));
    const Matrix<float> values = ChunkMemory{chunks.size, kEntriesAtOnce}.floats(scratch);
    for (int entry = share * kEntriesAtOnce; entry < entries.outputs; entry += shares * kEntriesAtOnce) {
      const Layer some = entries.part(entry, std::min(+kEntriesAtOnce, entries.outputs - entry));
      machine.apply(some, own.input, values);
      machine.each_row(own.input.rows, [&](int row) {
        const float best = largest_of<Team>(values[row], some.outputs);
        if (Team::first() != 0) return;
        const int square = own.norms[row] + kFarSquare - static_cast<int>(best);
        // A row's padding keeps it meanwhile.
        float& nearest = values[row][kEntriesAtOnce];
        nearest = entry < shares * kEntriesAtOnce ? static_cast<float>(square)
                                                  : std::min(nearest, static_cast<float>(square));
        squares[(first + row) * shares + share] = static_cast<int>(nearest);
      });
    }
  }
};

/// How unusual a patch is, in three ways. Each has a limit of its own.
enum Response { kSmallFault, kWideFault, kWrongLayout, kResponses };

struct PatchDistances {
  /// Distances are counted in so many steps to one of a descriptor or a layout.
  static constexpr int kSteps = 16;

  Plane counted;
  const int* of_descriptors;  ///< squared
  const int* of_layouts;      ///< likewise; may be null
  int shares = 1;             ///< of the entries, with a distance each

  KEEN_HD static int distance(int square) {
    return static_cast<int>(std::sqrt(static_cast<float>(square)) * kSteps);
  }
  KEEN_HD int to_nearest(int x, int y) const {
    const int* squares = of_descriptors + (y * counted.width + x) * shares;
    int square = squares[0];
    KEEN_UNROLL
    for (int i = 1; i < NearestJob::kMaxShares; ++i)
      square = std::min(square, squares[std::min(i, shares - 1)]);
    return distance(square);
  }
  /// Distances are smoothed over 3 x 3 and 5 x 5 patches, since a fault lifts several and noise only one.
  KEEN_HD std::array<int, kResponses> at(int x, int y) const {
    if (level_at(counted, x, y) == 0) return {};
    int small = 0, wide = 0;
    const int own = to_nearest(x, y);
    KEEN_UNROLL
    for (int dy = -2; dy <= 2; ++dy) {
      KEEN_UNROLL
      for (int dx = -2; dx <= 2; ++dx) {
        const int column = replicate(x + dx, counted.width), row = replicate(y + dy, counted.height);
        const int value = level_at(counted, column, row) != 0 ? to_nearest(column, row) : own;
        const auto narrow = [](int offset) { return offset == 0 ? 4 : magnitude(offset) == 1 ? 1 : 0; };
        const auto broad = [](int offset) { return offset == 0 ? 6 : magnitude(offset) == 1 ? 4 : 1; };
        small += narrow(dx) * narrow(dy) * value, wide += broad(dx) * broad(dy) * value;
      }
    }
    return {small / 36, wide / 256, of_layouts ? distance(of_layouts[y * counted.width + x]) : 0};
  }
};

struct ScorePatchJob {
  Plane target;
  PatchDistances distances;
  std::array<ScoreScale, kResponses> scales;

  KEEN_HD void at(int x, int y) const {
    const std::array<int, kResponses> responses = distances.at(x, y);
    int score = 0;
    for (int i = 0; i < kResponses; ++i)
      score = std::max(score, responses[i] > 0 ? scales[i].score(responses[i]) : 0);
    put(target, x, y, saturated(score));
  }
};

/// Takes the patches' scores back to the cells of the frame. A patch keeps its own over its middle half, so
/// that some cell has it.
struct SpreadScoresJob {
  Plane target, scores;
  Plane kept;  ///< of the view; may have no pixels
  const ViewMaps* maps;
  int cell_side, probes;  ///< each cell takes the highest of so many places each way

  KEEN_HD int score_at(int x, int y) const {
    const auto [u, v] = maps->to_view(x, y);
    const int view_x = (u + 128) >> 8, view_y = (v + 128) >> 8;
    if (!Rect{0, 0, scores.width * kPatchSide, scores.height * kPatchSide}
             .grown(kPatchSide / 2)
             .contains(view_x, view_y) ||
        (kept.data && level_at(kept, replicate(view_x, kept.width), replicate(view_y, kept.height)) == 0))
      return 0;
    // In 256ths of a patch, from the middle of the one before the first.
    const int across = (u + 128) / kPatchSide + 128, down = (v + 128) / kPatchSide + 128;
    const auto blend = [](int place, auto value) {
      const int first = value((place >> 8) - 1);
      return first + ((value(place >> 8) - first) * clamped(2 * (place & 255) - 128, 0, 256) >> 8);
    };
    return blend(down, [&](int row) {
      return blend(across, [&](int column) {
        return level_at(scores, replicate(column, scores.width), replicate(row, scores.height));
      });
    });
  }
  KEEN_HD void at(int column, int row) const {
    const auto probe = [&](int cell, int index) {
      return cell * cell_side + (2 * index + 1) * cell_side / (2 * probes);
    };
    int score = 0;
    for (int i = 0; i < probes * probes; ++i)
      score = std::max(score, score_at(probe(column, i % probes), probe(row, i / probes)));
    put(target, column, row, score);
  }
};

}  // namespace keen
