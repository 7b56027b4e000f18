// Medians take a block for each figure, and a thread for each run.
#pragma once

#include "kernels/inspect/base/runs.h"
#include "kernels/support/team.cuh"

namespace keen {

template <class Job>
__global__ void __launch_bounds__(kSampledRuns) run_median_kernel(const __grid_constant__ Job job) {
  RunMedianKernel<Job>::template run<Block<kSampledRuns>>(job, static_cast<int>(blockIdx.x));
}

template <class Job>
void RunMedianKernel<Job>::cuda(const Executor& executor, const Job& job) {
  launch(executor, {static_cast<unsigned>(job.count), kSampledRuns}, run_median_kernel<Job>, job);
}

}  // namespace keen
