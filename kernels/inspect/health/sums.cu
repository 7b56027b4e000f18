// Sums take a warp for each run. Medians take a block for each figure, and a thread for each run.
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

}  // namespace

void HealthKernel::cuda(const Executor& executor, const HealthJob& job) {
  launch(executor, {kSampledRuns / kRunsInABlock, kRunsInABlock * kWarp}, health_kernel, job);
}

template <class Job>
void RunMedianKernel<Job>::cuda(const Executor& executor, const Job& job) {
  launch(executor, {static_cast<unsigned>(job.count), kSampledRuns}, run_median_kernel<Job>, job);
}

template void RunMedianKernel<SizeJob>::cuda(const Executor&, const SizeJob&);
template void RunMedianKernel<LightJob>::cuda(const Executor&, const LightJob&);

}  // namespace keen
