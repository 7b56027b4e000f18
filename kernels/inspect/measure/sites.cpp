#include "kernels/inspect/measure/sites.h"

namespace keen {
namespace {

template <class Job>
void take_median(const Job& job, int index) {
  int values[kSites];
  int count = 0;
  for (int site = 0; site < kSites; ++site) count += (values[count] = job.at(index, site)) >= 0;
  std::nth_element(values, values + count / 2, values + count);
  job.take(index, count > 0 ? values[count / 2] : -1);
}

}  // namespace

void SiteSumKernel::reference(const SiteSumJob& job) {
  for (int site = 0; site < kSites; ++site) {
    const SiteSums part = job.at<Alone>(site);
    for (int i = 0; i < SiteSums::kCount; ++i) job.sums->of[i] += part.of[i];
  }
}

template <class Job>
void SiteMedianKernel<Job>::reference(const Job& job) {
  for (int index = 0; index < job.count; ++index) take_median(job, index);
}

template void SiteMedianKernel<SizeJob>::reference(const SizeJob&);
template void SiteMedianKernel<LightJob>::reference(const LightJob&);

void LightKernel::simd(Sweep& sweep, const LightJob& job) {
  sweep.add_stage({.height = 1,
                   .reads = {{{job.squares.data, RowStage::kWholeReach}}},
                   .writes = {{{job.light}}},
                   .run = [job](int, int) { reference(job); }});
}

}  // namespace keen
