#include "kernels/diffuse/samples.h"

namespace keen {
namespace {

/// The job is a copy, which the stores cannot alias.
void convert_rows(const SliceJob job, int begin, int end) {
  for (int y = begin; y < end; ++y) {
    for (int x = 0; x < job.frame.width; ++x) convert_sample(job, x, y);
  }
}

}  // namespace

void SliceKernel::reference(const SliceJob& job) { convert_rows(job, 0, job.frame.height); }

/// Threads only: beside diffusion this takes too little time for vector code to show.
void SliceKernel::simd(const Executor& executor, const SliceJob& job) {
  executor.workers->split(job.frame.height, rows_worth_a_thread(job.frame.width * 4),
                          [&](int begin, int end) { convert_rows(job, begin, end); });
}

}  // namespace keen
