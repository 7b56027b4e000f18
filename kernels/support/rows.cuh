// A warp takes a row. A file that includes this is compiled without fused multiply-adds.
#pragma once

#include "kernels/support/rows.h"
#include "kernels/support/team.cuh"

namespace keen {

template <class Job>
__global__ void rows_kernel(const __grid_constant__ Job job) {
  if (const int row = thread_x() / kWarp; row < job.count) job.template run<Group<kWarp>>(row);
}

template <class Job>
void RowKernel<Job>::cuda(const Executor& executor, const Job& job) {
  launch(executor, grid_over(job.count * kWarp, 1, 4 * kWarp), rows_kernel<Job>, job);
}

}  // namespace keen
