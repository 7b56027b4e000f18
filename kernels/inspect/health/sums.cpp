#include "kernels/inspect/health/sums.h"

namespace keen {
namespace {

template <class Job>
void take_median(const Job& job, int index) {
  int values[kSampledRuns];
  int count = 0;
  for (int run_index = 0; run_index < kSampledRuns; ++run_index)
    count += (values[count] = job.at(index, run_index)) >= 0;
  std::nth_element(values, values + count / 2, values + count);
  job.take(index, count > 0 ? values[count / 2] : -1);
}

}  // namespace

void HealthKernel::reference(const HealthJob& job) {
  for (int run_index = 0; run_index < kSampledRuns; ++run_index) {
    const HealthSums part = job.at<Alone>(run_index);
    for (int i = 0; i < HealthSums::kCount; ++i) job.sums->of[i] += part.of[i];
  }
}

template <class Job>
void RunMedianKernel<Job>::reference(const Job& job) {
  for (int index = 0; index < job.count; ++index) take_median(job, index);
}

template void RunMedianKernel<SizeJob>::reference(const SizeJob&);
template void RunMedianKernel<LightJob>::reference(const LightJob&);

void LightKernel::simd(Sweep& sweep, const LightJob& job) {
  sweep.add_stage({.height = 1,
                   .reads = {{{job.squares.data, RowStage::kWholePlane}}},
                   .writes = {{{job.light}}},
                   .run = [job](int, int) { reference(job); }});
}

}  // namespace keen
