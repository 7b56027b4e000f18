// A warp takes each run.
#include "kernels/inspect/health/sums.h"
#include "kernels/support/team.cuh"

namespace keen {
namespace {

constexpr int kRunsInABlock = 8;

__global__ void __launch_bounds__(kRunsInABlock* kWarp) health_kernel(const __grid_constant__ HealthJob job) {
  __shared__ HealthSums of_runs[kRunsInABlock];
  const HealthSums part = job.at<Group<kWarp>>(thread_x() / kWarp);
#pragma unroll
  for (int i = 0; i < HealthSums::kCount; ++i) {
    const unsigned long long sum = sum_of_lanes(part.of[i]);
    if (threadIdx.x % kWarp == 0) of_runs[threadIdx.x / kWarp].of[i] = sum;
  }
  __syncthreads();
  if (threadIdx.x >= HealthSums::kCount) return;
  unsigned long long sum = 0;
  for (const HealthSums& run_index : of_runs) sum += run_index.of[threadIdx.x];
  atomicAdd(&job.sums->of[threadIdx.x], sum);
}

}  // namespace

void HealthKernel::cuda(const Executor& executor, const HealthJob& job) {
  launch(executor, {kSampledRuns / kRunsInABlock, kRunsInABlock * kWarp}, health_kernel, job);
}

}  // namespace keen
