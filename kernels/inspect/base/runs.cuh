// Medians take a block for each figure, and a thread for each run.
#pragma once

#include "kernels/inspect/base/runs.h"
#include "kernels/support/launch.cuh"

namespace keen {

/// The median is built from its highest bit down, by counting the values under each guess.
template <class Job>
__global__ void __launch_bounds__(kSampledRuns) run_median_kernel(const __grid_constant__ Job job) {
  constexpr int kValueBits = 20;
  const int index = static_cast<int>(blockIdx.x);
  const int value = job.at(index, static_cast<int>(threadIdx.x));
  const int count = __syncthreads_count(value >= 0);
  int median = 0;
  for (int bit = 1 << (kValueBits - 1); bit > 0; bit /= 2) {
    if (__syncthreads_count(value >= 0 && value < median + bit) <= count / 2) median += bit;
  }
  if (threadIdx.x == 0) job.take(index, count > 0 ? median : -1);
}

template <class Job>
void RunMedianKernel<Job>::cuda(const Executor& executor, const Job& job) {
  launch(executor, {static_cast<unsigned>(job.count), kSampledRuns}, run_median_kernel<Job>, job);
}

}  // namespace keen
