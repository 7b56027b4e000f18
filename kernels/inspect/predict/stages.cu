#include "kernels/inspect/predict/stages.h"
#include "kernels/support/launch.cuh"

namespace keen {
namespace {

/// Several rows a thread keep enough loads in flight.
template <class Job>
constexpr int kRowsPerThread =
    std::is_same_v<Job, SquareMeanJob> || std::is_same_v<Job, SquareMedianJob> ? 1 : 4;

template <class Job>
__global__ void stage_kernel(const __grid_constant__ Job job) {
  const int x = thread_x(), top = thread_y() * kRowsPerThread<Job>;
  if (x >= job.target.width) return;
#pragma unroll
  for (int i = 0; i < kRowsPerThread<Job>; ++i) {
    if (top + i < job.target.height) job.at(x, top + i);
  }
}

}  // namespace

template <class Job>
void StageKernel<Job>::cuda(const Executor& executor, const Job& job) {
  launch(executor, grid_over(job.target.width, ceil_div(job.target.height, kRowsPerThread<Job>), {64, 2}),
         stage_kernel<Job>, job);
}

KEEN_EVERY_STAGE(cuda, const Executor&);

}  // namespace keen
