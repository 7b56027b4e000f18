// Runs a stage on the GPU. One that goes through a whole frame specialises `Share` or `start_stage`, and the
// others run their reference.
#pragma once

#include "kernels/support/pairs.cuh"
#include "kernels/support/stage.h"

namespace keen {

/// The samples that a thread makes, and how. Several rows keep enough loads in flight.
template <class Job>
struct Share {
  static constexpr int kColumns = 1, kRows = 4;

  __device__ static void make(const Job& job, int x, int top) {
#pragma unroll
    for (int y = top; y < top + kRows; ++y) {
      if (y < job.target.height) job.at(x, y);
    }
  }
};

template <class Job>
__global__ void stage_kernel(const __grid_constant__ Job job) {
  const int x = thread_x() * Share<Job>::kColumns, y = thread_y() * Share<Job>::kRows;
  if (x < job.target.width && y < job.target.height) Share<Job>::make(job, x, y);
}

template <class Job>
void start_stage(const Executor& executor, const Job& job) {
  launch(executor,
         grid_over(ceil_div(job.target.width, Share<Job>::kColumns),
                   ceil_div(job.target.height, Share<Job>::kRows), {kWarp, 4}),
         stage_kernel<Job>, job);
}

template <class Job>
void StageKernel<Job>::cuda(const Executor& executor, const Job& job) {
  start_stage(executor, job);
}

}  // namespace keen
