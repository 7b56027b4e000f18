// Holds where a view has which colour against the taught frames.
#pragma once

#include "kernels/inspect/score/features/view_jobs.h"
#include "kernels/inspect/score/method.h"

namespace keen {

/// The layouts of so many taught frames are kept, one for each thread of a warp.
inline constexpr int kExemplars = 32;

/// Holds a frame's layout against the taught ones. A thread of a warp takes one of those.
struct LayoutComparison {
  /// A patch may be shifted by one sample each way.
  static constexpr int kShifts = 9;
  /// Light may change by this factor, in 256ths, at no cost.
  static constexpr int kMaxLightChange = 320;

  ViewLayout layout;
  const int16_t* exemplars;  ///< each sample of a layout, for all of them in turn
  int* sums;                 ///< of squared differences, for each patch, shift and exemplar

  KEEN_HD int columns() const { return layout.width / ViewLayout::kSamplesAcross; }
  KEEN_HD int rows() const { return layout.height / ViewLayout::kSamplesAcross; }
  KEEN_HD int* sums_of(int patch, int shift) const { return sums + (patch * kShifts + shift) * kExemplars; }
  KEEN_HD int taught(int index, int exemplar) const { return exemplars[index * kExemplars + exemplar]; }
  /// The frame's sample, in an exemplar's light.
  KEEN_HD int lit(int index, int gain) const { return layout.samples[index] * gain >> 8; }
  KEEN_HD int gain_for(int exemplar) const {
    const int means = layout.index_of_means();
    const float ratio = static_cast<float>(taught(means, exemplar) + 1) /
                        static_cast<float>(std::max(layout.samples[means] + 1, 1));
    return clamped(static_cast<int>(256 * ratio), 65536 / kMaxLightChange, +kMaxLightChange);
  }
};

struct CompareLayoutJob {
  int count;
  LayoutComparison with;

  template <class Team>
  KEEN_HD void run(int patch) const {
    constexpr int kSide = ViewLayout::kSamplesAcross, kSamples = kSide * kSide * kMaxChannels;
    const auto index_of = [&](int sample, int shift) {
      const int place = sample / kMaxChannels;
      return with.layout.index_of(patch % with.columns() * kSide + place % kSide + shift % 3 - 1,
                                  patch / with.columns() * kSide + place / kSide + shift / 3 - 1) +
             sample % kMaxChannels;
    };
    constexpr int kUnshifted = LayoutComparison::kShifts / 2, kOwn = kExemplars / Team::step();
    int gains[kOwn];
    int16_t lit[kSamples][kOwn];
    each_item<Team>(kExemplars, [&](int i) { gains[i / Team::step()] = with.gain_for(i); });
    KEEN_UNROLL_ALWAYS
    for (int sample = 0; sample < kSamples; ++sample) {
      const int index = index_of(sample, kUnshifted);
      for (int i = 0; i < kOwn; ++i) lit[sample][i] = static_cast<int16_t>(with.lit(index, gains[i]));
    }
    KEEN_UNROLL
    for (int shift = 0; shift < LayoutComparison::kShifts; ++shift) {
      int sums[kOwn] = {};
      KEEN_UNROLL
      for (int sample = 0; sample < kSamples; ++sample) {
        const int index = index_of(sample, shift);
        each_item<Team>(kExemplars, [&](int i) {
          const auto difference = static_cast<int16_t>(with.taught(index, i) - lit[sample][i / Team::step()]);
          sums[i / Team::step()] += difference * difference;
        });
      }
      each_item<Team>(kExemplars,
                      [&, own = with.sums_of(patch, shift)](int i) { own[i] = sums[i / Team::step()]; });
    }
  }
};

/// For each variant of the product, a bit for each exemplar that shows it.
struct ExemplarSets {
  int count = 1;
  int bits[kMaxVariants]{~0};
};

/// Finds the mean squared difference between the 3 x 3 patches round one and those of the likest taught
/// frame. That frame's colour as a whole counts too, so that a label must go with its drink.
struct NearestLayoutJob {
  /// Of the means.
  static constexpr int kLumaWeight = 3, kColourWeight = 6, kDeviationWeight = 24;

  int count;
  LayoutComparison with;
  ExemplarSets sets;
  int* squares;  ///< for each set, and then each patch

  template <class Team>
  KEEN_HD void run(int patch) const {
    constexpr int kPlaces = 9 * ViewLayout::kSamplesAcross * ViewLayout::kSamplesAcross;
    const int* around[9];
    KEEN_UNROLL_ALWAYS
    for (int j = 0; j < 9; ++j)
      around[j] = with.sums_of(replicate(patch / with.columns() + j / 3 - 1, with.rows()) * with.columns() +
                                   replicate(patch % with.columns() + j % 3 - 1, with.columns()),
                               0);
    const int means = with.layout.index_of_means();
    int own[kExemplars / Team::step()];
    each_item<Team>(kExemplars, [&](int i) {
      int nearest = INT32_MAX;
      KEEN_UNROLL_ALWAYS
      for (int shift = 0; shift < LayoutComparison::kShifts; ++shift) {
        int sum = 0;
        KEEN_UNROLL_ALWAYS
        for (const int* sums : around) sum += sums[shift * kExemplars + i];
        nearest = std::min(nearest, sum);
      }
      int square = nearest / kPlaces;
      KEEN_UNROLL_ALWAYS
      for (int c = 0; c < ViewLayout::kMeans; ++c) {
        const int taught = with.taught(means + c, i), own_mean = with.lit(means + c, with.gain_for(i));
        // The deviation varies much, and counts only once half of it has gone.
        const int difference = c == kMaxChannels
                                   ? std::max(taught / 2 - own_mean, 0) * kDeviationWeight
                                   : (taught - own_mean) * (c == 0 ? kLumaWeight : kColourWeight);
        square += difference * difference;
      }
      own[i / Team::step()] = square;
    });
    for (int set = 0; set < sets.count; ++set) {
      const int best = -max_of_items<Team>(kExemplars, [&](int i) {
        return (sets.bits[set] >> i & 1) != 0 ? -own[i / Team::step()] : -INT32_MAX;
      });
      if (Team::first() == 0) squares[set * count + patch] = best;
    }
  }
};

/// A frame must be of one variant all over. The distances from the likest take the place of the first's.
struct ChooseVariantJob {
  int count, variants;
  Plane counted;
  int* squares;

  template <class Team>
  KEEN_HD void run(int /*row*/) const {
    const int patches = counted.width * counted.height;
    int likest = 0, lowest = INT32_MAX;
    for (int set = 0; set < variants; ++set) {
      const int peak = max_of_items<Team>(patches, [&](int i) {
        return level_at(counted, i % counted.width, i / counted.width) != 0 ? squares[set * patches + i] : 0;
      });
      if (peak < lowest) likest = set, lowest = peak;
    }
    if (likest > 0) each_item<Team>(patches, [&](int i) { squares[i] = squares[likest * patches + i]; });
  }
};

/// Where an executor works.
class TaughtLayouts {
 public:
  /// `exemplars` has a row for each sample. It waits for the GPU.
  void assign(const Executor& executor, const Samples& exemplars, int patches) {
    exemplars_.assign(executor, exemplars.values);
    sums_.resize(executor, size_t{kExemplars} * LayoutComparison::kShifts * patches);
    squares_.resize(executor, size_t{kMaxVariants} * patches);
  }
  /// Then `squares()` has each patch's squared distance.
  void search(const Executor& executor, const ViewLayout& layout, const ExemplarSets& sets,
              const Plane& counted) const {
    const LayoutComparison with{layout, exemplars_.data(), sums_.data()};
    run_rows(executor, CompareLayoutJob{with.columns() * with.rows(), with});
    run_rows(executor, NearestLayoutJob{with.columns() * with.rows(), with, sets, squares()});
    if (sets.count > 1) run_rows(executor, ChooseVariantJob{1, sets.count, counted, squares()});
  }
  int* squares() const { return squares_.data(); }

 private:
  DeviceArray<int16_t> exemplars_;
  DeviceArray<int> sums_, squares_;
};

}  // namespace keen
