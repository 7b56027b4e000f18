// What is measured of a whole frame is taken from a fixed scatter of short runs of pixels.
#pragma once

#include "kernels/inspect/base/planes.h"
#include "kernels/resample/cubic_warp.h"
#include "kernels/support/team.h"

namespace keen {

/// With this many, a median errs by under 1%.
inline constexpr int kSampledRuns = 512;
inline constexpr int kRunWidth = 64, kRunSamples = 32;

/// Where a part lies that fills little of its frame. With an empty box, all of the frame counts.
struct PartPlace {
  Rect box;                           ///< in the template
  const WarpMap* to_frame = nullptr;  ///< where the executor works
};

/// The part of a frame that is inspected.
struct SampledRuns {
  Plane levels;
  Plane weights;  ///< may have no pixels
  PartPlace part;

  KEEN_HD int run_width() const {
    const int room = part.box.empty() ? levels.width : (std::min(part.box.width, part.box.height) + 3) / 4;
    return std::min(int{kRunWidth}, (room + 1) / 2);
  }
  /// Runs go evenly down the frame, and across it by the golden ratio. Some always keep clear of its sides.
  KEEN_HD Rect run(int run_index) const {
    const int width = run_width();
    const auto across = [&](int room) {
      return static_cast<int>(int64_t{run_index * 40503 & 0xFFFF} * room >> 16);
    };
    const auto down = [&](int room) { return (2 * run_index + 1) * room / (2 * kSampledRuns); };
    if (part.box.empty()) return {across(levels.width - width + 1), down(levels.height), width, 1};
    const auto [u, v] =
        (*part.to_frame)(part.box.x + across(part.box.width), part.box.y + down(part.box.height));
    return {clamped((u >> 8) - width / 2, 0, levels.width - width), replicate(v >> 8, levels.height), width,
            1};
  }
  KEEN_HD bool is_judged(const Rect& run) const {
    return !weights.data ||
           (level_at(weights, run.x, run.y) != 0 && level_at(weights, run.x + run.width / 2, run.y) != 0 &&
            level_at(weights, run.right() - 1, run.y) != 0);
  }
  /// A saturated hole has no noise, and says nothing of the material's.
  KEEN_HD bool is_telling(const Rect& run) const {
    int changes = 0;
    const int first = level_at(levels, run.x, run.y);
    for (int x = 1; x < run.width; x += 7) changes |= level_at(levels, run.x + x, run.y) ^ first;
    return changes != 0 && is_judged(run);
  }
};

/// For each of a job's `count` figures, gives `take` the median of `at` over the runs where that is not
/// negative, or -1 if there is none.
template <class Job>
struct RunMedianKernel {
  template <class Team>
  KEEN_HD static void run(const Job& job, int index) {
    constexpr int kBits = 20;
    const int median = Team::template quantile<kSampledRuns, kBits>(kSampledRuns, 0.5F,
                                                                    [&](int i) { return job.at(index, i); });
    if (Team::first() == 0) job.take(index, median);
  }
  static void reference(const Job& job) {
    for (int index = 0; index < job.count; ++index) run<Alone>(job, index);
  }
  static void cuda(const Executor& executor, const Job& job);
};

}  // namespace keen
