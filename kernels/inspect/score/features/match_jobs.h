// The steps from a patch's token to its score.
#pragma once

#include "kernels/inspect/score/features/view_jobs.h"
#include "kernels/inspect/score/score_map.h"
#include "kernels/network/linear.h"

namespace keen {

/// Patches as they are compared: `kTokenWidth` bytes about 128 for each, and the sum of their squares.
struct Descriptors {
  uint8_t* bytes;
  int* norms;

  KEEN_HD Descriptors from(int row) const { return {bytes + ptrdiff_t{row} * kTokenWidth, norms + row}; }
};

struct DescribeJob {
  int count;
  LinearOutput whitened;
  Descriptors descriptors;

  template <class Team>
  KEEN_HD void run(int row) const {
    const auto value = whitened.row(row, kTokenWidth);
    const Descriptors own = descriptors.from(row);
    const int norm = sum_of_items<Team>(kTokenWidth, [&](int i) {
      const float raw = value(i), low = raw > -kMaxWeight ? raw : -kMaxWeight;
      const int step = rounded(low < kMaxWeight ? low : kMaxWeight);
      own.bytes[i] = static_cast<uint8_t>(step + 128);
      return step * step;
    });
    if (Team::first() == 0) *own.norms = norm;
  }
};

/// Finds the squared distance from each patch to the nearest entry of a coreset.
struct NearestJob {
  int count, entries;
  const int32_t* products;
  const int *norms, *offsets;  ///< of the patches; what each entry adds
  int* squares;

  template <class Team>
  KEEN_HD void run(int row) const {
    const int32_t* own = products + ptrdiff_t{row} * entries;
    const int nearest = max_of_items<Team>(entries, [&](int i) { return 2 * own[i] - offsets[i]; });
    if (Team::first() == 0) squares[row] = norms[row] - nearest;
  }
};

/// The layouts of so many taught frames are kept, one for each thread of a warp.
inline constexpr int kExemplars = 32;

/// Finds the mean squared difference between a patch's surroundings and those of the likest taught frame.
/// That frame's colour as a whole counts too, so that a label must go with its drink.
struct CompareLayoutJob {
  /// A window has this many samples each way, and may be shifted by one.
  static constexpr int kWindow = 6;
  /// Of the means, for luma and for colour. Light may change by the factor below, in 256ths, at no cost.
  static constexpr int kLumaWeight = 3, kColourWeight = 6, kMaxLightChange = 320;

  int count;
  ViewLayout layout;
  const int16_t* exemplars;  ///< each sample of a layout, for all of them in turn
  unsigned left_out;         ///< a bit for each
  int* squares;

  template <class Team>
  KEEN_HD void run(int patch) const {
    const int columns = layout.width / ViewLayout::kSamplesAcross,
              margin = (kWindow - ViewLayout::kSamplesAcross) / 2;
    const int left = patch % columns * ViewLayout::kSamplesAcross - margin,
              top = patch / columns * ViewLayout::kSamplesAcross - margin;
    const auto taught = [&](int index) { return exemplars + ptrdiff_t{index} * kExemplars; };
    const int means = layout.index_of_means();
    // A thread of a warp has one of each, in a register.
    int gains[kExemplars], nearest[kExemplars];
    each_item<Team>(kExemplars, [&](int i) {
      gains[i / Team::step()] = clamped(256 * (taught(means)[i] + 1) / std::max(layout.samples[means] + 1, 1),
                                        65536 / kMaxLightChange, kMaxLightChange);
      nearest[i / Team::step()] = INT32_MAX;
    });
    const auto difference = [&](int index, const int16_t* other, int i) {
      return other[i] - (layout.samples[index] * gains[i / Team::step()] >> 8);
    };
    for (int shift = 0; shift < 9; ++shift) {
      int sums[kExemplars];
      each_item<Team>(kExemplars, [&](int i) { sums[i / Team::step()] = 0; });
      for (int y = top; y < top + kWindow; ++y) {
        for (int x = left; x < left + kWindow; ++x) {
          const int index = layout.index_of(x, y);
          const int16_t* other = taught(layout.index_of(x + shift % 3 - 1, y + shift / 3 - 1));
          each_item<Team>(kExemplars, [&](int i) {
            sums[i / Team::step()] += squared(difference(index, other, i)) +
                                      squared(difference(index + 1, other + kExemplars, i)) +
                                      squared(difference(index + 2, other + 2 * ptrdiff_t{kExemplars}, i));
          });
        }
      }
      each_item<Team>(kExemplars, [&](int i) {
        nearest[i / Team::step()] = std::min(nearest[i / Team::step()], sums[i / Team::step()]);
      });
    }
    const int best = -max_of_items<Team>(kExemplars, [&](int i) {
      int sum = nearest[i / Team::step()] / (kWindow * kWindow);
      for (int c = 0; c < kMaxChannels; ++c)
        sum += squared(difference(means + c, taught(means + c), i) * (c == 0 ? kLumaWeight : kColourWeight));
      return (left_out >> i & 1) != 0 ? -INT32_MAX : -sum;
    });
    if (Team::first() == 0) squares[patch] = best;
  }

  KEEN_HD static int squared(int value) { return value * value; }
};

/// How unusual a patch is, in three ways. Each has a limit of its own.
enum Response { kSmallFault, kWideFault, kWrongLayout, kResponses };

struct PatchDistances {
  /// Distances are counted in so many steps to one of a descriptor or a layout.
  static constexpr int kSteps = 16;

  Plane counted;
  const int* of_descriptors;  ///< squared
  const int* of_layouts;      ///< likewise; may be null

  KEEN_HD static int distance(int square) {
    return static_cast<int>(std::sqrt(static_cast<float>(square)) * kSteps);
  }
  /// Distances are smoothed over 3 x 3 and 5 x 5 patches, since a fault lifts several and noise only one.
  KEEN_HD std::array<int, kResponses> at(int x, int y) const {
    if (level_at(counted, x, y) == 0) return {};
    int small = 0, wide = 0;
    const int own = distance(of_descriptors[y * counted.width + x]);
    for (int dy = -2; dy <= 2; ++dy) {
      for (int dx = -2; dx <= 2; ++dx) {
        const int column = replicate(x + dx, counted.width), row = replicate(y + dy, counted.height);
        const int value = level_at(counted, column, row) != 0
                              ? distance(of_descriptors[row * counted.width + column])
                              : own;
        const auto narrow = [](int offset) { return offset == 0 ? 4 : magnitude(offset) == 1 ? 1 : 0; };
        const auto broad = [](int offset) { return offset == 0 ? 6 : magnitude(offset) == 1 ? 4 : 1; };
        small += narrow(dx) * narrow(dy) * value, wide += broad(dx) * broad(dy) * value;
      }
    }
    return {small / 36, wide / 256, of_layouts ? distance(of_layouts[y * counted.width + x]) : 0};
  }
};

struct ScorePatchJob {
  int count;
  PatchDistances distances;
  std::array<ScoreScale, kResponses> scales;
  Plane scores;

  template <class Team>
  KEEN_HD void run(int patch) const {
    if (Team::first() != 0) return;
    const int x = patch % scores.width, y = patch / scores.width;
    const std::array<int, kResponses> responses = distances.at(x, y);
    int score = 0;
    for (int i = 0; i < kResponses; ++i)
      score = std::max(score, responses[i] > 0 ? scales[i].score(responses[i]) : 0);
    put(scores, x, y, saturated(score));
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
