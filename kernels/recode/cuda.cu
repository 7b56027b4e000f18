#include "kernels/recode/recode.h"
#include "kernels/support/launch.cuh"

namespace keen {
namespace {

constexpr int kRowsPerThread = 8;

template <class T>
__global__ void recode_kernel(RecodeJob job) {
  if (thread_x() >= job.target.row_samples()) return;
  const int top = thread_y() * kRowsPerThread;
  for (int y = top; y < std::min(top + kRowsPerThread, job.target.height); ++y) {
    recode_sample(job.step, job.amount, job.target.channels, job.source.row<T>(y), job.target.row<T>(y),
                  thread_x());
  }
}

__global__ void alternate_kernel(AlternateJob job) {
  const int top = thread_y() * kRowsPerThread;
  for (int y = top; thread_x() < job.plain.width && y < std::min(top + kRowsPerThread, job.plain.height); ++y)
    job.copy(thread_x(), y);
}

}  // namespace

void AlternateKernel::cuda(const Executor& executor, const AlternateJob& job) {
  launch(executor, grid_over(job.plain.width, ceil_div(job.plain.height, kRowsPerThread), {256, 1}),
         alternate_kernel, job);
}

void RecodeKernel::cuda(const Executor& executor, const RecodeJob& job) {
  const Grid grid =
      grid_over(job.target.row_samples(), ceil_div(job.target.height, kRowsPerThread), {256, 1});
  with_sample_type(job.target, [&]<class T>(T) { launch(executor, grid, recode_kernel<T>, job); });
}

}  // namespace keen
