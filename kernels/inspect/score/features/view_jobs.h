// The steps from a shrunk frame to the network's patches, and to the frame's layout.
#pragma once

#include "kernels/inspect/locate/part/fit.h"
#include "kernels/luma/chroma.h"
#include "kernels/network/transformer_weights.h"
#include "kernels/support/rows.h"

namespace keen {

struct ViewMaps {
  WarpMap to_source;  ///< from the view to the shrunk frame
  WarpMap to_view;    ///< from the inspected area
};

struct MapViewJob {
  int count;
  const Alignment* alignment;  ///< null if the view does not follow a part
  AffineMap to_taught;
  Rect view, shrunk, area;
  Vec2 shrink_step;
  ViewMaps* maps;

  template <class Team>
  KEEN_HD void run(int /*row*/) const {
    const AffineMap to_frame = alignment ? alignment->pose.after(to_taught) : to_taught;
    const AffineMap shrinking{{}, {1 / shrink_step.x, 0}, {0, 1 / shrink_step.y}};
    if (Team::first() == 0)
      *maps = {warp_map(shrinking.after(to_frame), view, shrunk), warp_map(to_frame.inverse(), area, view)};
  }
};

/// Where a view has which colour, in quarters of a grey level. The network hardly heeds that.
struct ViewLayout {
  /// Of a patch.
  static constexpr int kSamplesAcross = 2, kLevelsPerStep = kLevelsPerGrey / 4;
  /// Of each channel, and of the luma's deviation, which an empty belt lacks.
  static constexpr int kMeans = kMaxChannels + 1;

  int16_t* samples = nullptr;  ///< row by row, with their three channels together, and then the means
  int width = 0, height = 0;

  KEEN_HD int index_of(int x, int y) const {
    return (replicate(y, height) * width + replicate(x, width)) * kMaxChannels;
  }
  KEEN_HD int index_of_means() const { return width * height * kMaxChannels; }
  KEEN_HD int size() const { return index_of_means() + kMeans; }
};

/// A row of it is a patch.
struct PatchJob {
  int count, channels;
  Plane views[kMaxChannels];
  Plane backgrounds[kMaxChannels];  ///< for what is ignored or outside the frame; may have no pixels if
                                    ///< nothing is
  Plane kept;                       ///< may have no pixels
  Plane judged;
  Plane counted;  ///< takes 1 for a patch that is judged, lies in the frame, and has no pixel ignored
  Rect source;
  const ViewMaps* maps;
  uint8_t* patches;
  ViewLayout layout;

  template <class Team>
  KEEN_HD void run(int patch) const {
    constexpr int kSide = kPatchSide / ViewLayout::kSamplesAcross, kPixels = kPatchSide * kPatchSide;
    const int column = patch % judged.width, row = patch / judged.width;
    const int left = column * kPatchSide, top = row * kPatchSide;
    uint8_t* bytes = patches + ptrdiff_t{patch} * kPatchBytes;
    const auto is_in_frame = [&](int x, int y) {
      const auto [u, v] = maps->to_source(left + x, top + y);
      return source.contains(u >> 8, v >> 8);
    };
    constexpr int kLast = kPatchSide - 1;
    const bool is_cut = backgrounds[0].data && !(is_in_frame(0, 0) && is_in_frame(kLast, 0) &&
                                                 is_in_frame(0, kLast) && is_in_frame(kLast, kLast));
    bool any_ignored = false;
    for (int quarter = 0; quarter < 4; ++quarter) {
      int sums[kMaxChannels] = {};
      for (int i = Team::first(); i < kSide * kSide; i += Team::step()) {
        const int x = quarter % 2 * kSide + i % kSide, y = quarter / 2 * kSide + i / kSide;
        const bool is_ignored = kept.data && level_at(kept, left + x, top + y) == 0;
        any_ignored |= is_ignored;
        const bool is_replaced = is_ignored || (is_cut && !is_in_frame(x, y));
        int levels[kMaxChannels];
        KEEN_UNROLL_ALWAYS
        for (int c = 0; c < kMaxChannels; ++c)
          sums[c] += levels[c] =
              c < channels ? level_at(is_replaced ? backgrounds[c] : views[c], left + x, top + y) : 0;
        const std::array<int, 3> rgb = rgb_of(levels[0], levels[1], levels[2]);
        KEEN_UNROLL_ALWAYS
        for (int c = 0; c < 3; ++c) bytes[c * kPixels + y * kPatchSide + x] = static_cast<uint8_t>(rgb[c]);
      }
      KEEN_UNROLL_ALWAYS
      for (int c = 0; c < kMaxChannels; ++c) {
        const int mean = Team::sum(sums[c]) / (kSide * kSide * ViewLayout::kLevelsPerStep);
        if (Team::first() == 0)
          layout.samples[layout.index_of(2 * column + quarter % 2, 2 * row + quarter / 2) + c] =
              static_cast<int16_t>(mean);
      }
    }
    const bool counts = !Team::any(any_ignored) && is_in_frame(kSide, kSide);
    if (Team::first() == 0) put(counted, column, row, counts ? level_at(judged, column, row) : 0);
  }
};

/// Gives a layout its means.
struct LayoutMeansJob {
  int count;
  ViewLayout layout;

  template <class Team>
  KEEN_HD void run(int /*row*/) const {
    const int places = layout.width * layout.height;
    int luma = 0;
    KEEN_UNROLL
    for (int c = 0; c < ViewLayout::kMeans; ++c) {
      const int mean = sum_of_items<Team>(places,
                                          [&](int i) {
                                            const int16_t* own = layout.samples + i * kMaxChannels;
                                            return c < kMaxChannels ? own[c] : magnitude(own[0] - luma);
                                          }) /
                       places;
      if (c == 0) luma = mean;
      if (Team::first() == 0) layout.samples[layout.index_of_means() + c] = static_cast<int16_t>(mean);
    }
  }
};

}  // namespace keen
