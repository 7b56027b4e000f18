// A stage works out each sample of its job's `target` by itself. The job's `at(x, y)` is the reference, and
// its `describe(RowStage&)`, if it has one, states what it reads of the other stages in a sweep.
#pragma once

#include "kernels/support/sweep.h"

namespace keen {

template <class Job>
struct StageKernel {
  static void reference(const Job& job) {
    for (int y = 0; y < job.target.height; ++y) {
      for (int x = 0; x < job.target.width; ++x) job.at(x, y);
    }
  }
  static void simd(Sweep& sweep, const Job& job);
  static void cuda(const Executor& executor, const Job& job);
};

template <class Job>
void run_stage(const Executor& executor, const Job& job) {
  run_alone<StageKernel<Job>>(executor, job);
}

template <class Job>
void add_stage(Sweep& sweep, const Job& job) {
  sweep.add<StageKernel<Job>>(job);
}

/// Instantiate a stage's fast paths, after level_lanes.inc.h and after stage.cuh.
#define KEEN_SIMD_STAGE(Job) template void keen::StageKernel<keen::Job>::simd(keen::Sweep&, const keen::Job&)
#define KEEN_CUDA_STAGE(Job) \
  template void keen::StageKernel<keen::Job>::cuda(const keen::Executor&, const keen::Job&)

}  // namespace keen
