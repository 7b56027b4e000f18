// The runs lie all over the frame, so waiting for memory is much of their cost, and later ones are asked for
// ahead.
#include "kernels/support/simd_dispatch.h"

#include <atomic>

#include "kernels/inspect/health/sums.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/inspect/health/sums_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/support/level_lanes.inc.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {

/// The reference's loops become vector code here.
HWY_FLATTEN HealthSums sums_of_runs(const HealthJob& job, int begin, int end) {
  constexpr int kAhead = 2;
  HealthSums sums{};
  for (int run_index = begin; run_index < end; ++run_index) {
    if (const int later = run_index + kAhead; later < end) {
      const Rect run = job.runs.run(later);
      prefetch(job.runs.levels, {run.x, run.y - 1, run.width, 4});
      for (const int dy : {0, HealthJob::kStride}) prefetch(job.error, run.moved(0, dy));
      if (const int middle = run.x + run.width / 2; job.plans.tiles) {
        const Neighbour& n = job.plans.at(middle, run.y).neighbours[later % kNeighbours];
        prefetch(job.runs.levels, {middle / job.plans.grid.side * job.plans.grid.side + n.dx,
                                   run.y + n.dy - 1, job.plans.grid.side, 4});
      }
    }
    const HealthSums part = job.at<Alone>(run_index);
    for (int i = 0; i < HealthSums::kCount; ++i) sums.of[i] += part.of[i];
  }
  return sums;
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace keen {

void HealthKernel::simd(const Executor& executor, const HealthJob& job) {
  constexpr int kRunsWorthAThread = 32;
  executor.workers->split(kSampledRuns, kRunsWorthAThread, [&](int begin, int end) {
    const HealthSums part = KEEN_SIMD_PICK(executor.simd, sums_of_runs)(job, begin, end);
    for (int i = 0; i < HealthSums::kCount; ++i) std::atomic_ref(job.sums->of[i]) += part.of[i];
  });
}

}  // namespace keen
#endif
