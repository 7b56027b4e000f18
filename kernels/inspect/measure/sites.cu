// Sums take a warp for each site. Medians take a block for each figure, and a thread for each site.
#include "kernels/inspect/measure/sites.h"
#include "kernels/support/team.cuh"

namespace keen {
namespace {

constexpr int kSitesInABlock = 8;

__global__ void __launch_bounds__(kSitesInABlock* kWarp)
    site_sum_kernel(const __grid_constant__ SiteSumJob job) {
  __shared__ SiteSums of_sites[kSitesInABlock];
  const SiteSums part = job.at<Group<kWarp>>(thread_x() / kWarp);
#pragma unroll
  for (int i = 0; i < SiteSums::kCount; ++i) {
    const unsigned long long sum = sum_of_lanes(part.of[i]);
    if (threadIdx.x % kWarp == 0) of_sites[threadIdx.x / kWarp].of[i] = sum;
  }
  __syncthreads();
  if (threadIdx.x >= SiteSums::kCount) return;
  unsigned long long sum = 0;
  for (const SiteSums& site : of_sites) sum += site.of[threadIdx.x];
  atomicAdd(&job.sums->of[threadIdx.x], sum);
}

/// The median is built from its highest bit down, by counting the values under each guess.
template <class Job>
__global__ void __launch_bounds__(kSites) site_median_kernel(const __grid_constant__ Job job) {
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

void SiteSumKernel::cuda(const Executor& executor, const SiteSumJob& job) {
  launch(executor, {kSites / kSitesInABlock, kSitesInABlock * kWarp}, site_sum_kernel, job);
}

template <class Job>
void SiteMedianKernel<Job>::cuda(const Executor& executor, const Job& job) {
  launch(executor, {static_cast<unsigned>(job.count), kSites}, site_median_kernel<Job>, job);
}

template void SiteMedianKernel<SizeJob>::cuda(const Executor&, const SizeJob&);
template void SiteMedianKernel<LightJob>::cuda(const Executor&, const LightJob&);

}  // namespace keen
