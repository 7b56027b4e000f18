#include "kernels/diffuse/samples.h"
#include "kernels/support/launch.cuh"

namespace keen {
namespace {

__global__ void slice_kernel(SliceJob job) {
  if (job.frame.bounds().contains(thread_x(), thread_y())) convert_sample(job, thread_x(), thread_y());
}

}  // namespace

void SliceKernel::cuda(const Executor& executor, const SliceJob& job) {
  launch(executor, grid_over(job.frame.width, job.frame.height, {128, 2}), slice_kernel, job);
}

}  // namespace keen
