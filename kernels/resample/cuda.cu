#include "kernels/resample/resample.h"
#include "kernels/support/launch.cuh"

namespace keen {
namespace {

/// Neighbouring threads take neighbouring pixels, so that their loads share sectors.
constexpr int kRowsPerThread = 4;

template <class T, int kChannels>
__global__ void resample_kernel(const __grid_constant__ ResampleJob job) {
  const int column = thread_x(), top = thread_y() * kRowsPerThread;
  if (column >= job.target.width) return;
  const int64_t x = job.x_axis.at(column, top), y = job.y_axis.at(column, top);
  // All loads come before any store, so that they overlap.
  T samples[kRowsPerThread][kChannels];
#pragma unroll
  for (int i = 0; i < kRowsPerThread * kChannels; ++i) {
    const int row = i / kChannels;
    samples[row][i % kChannels] =
        job.sample<T>(x + row * job.x_axis.down, y + row * job.y_axis.down, i % kChannels, kChannels);
  }
#pragma unroll
  for (int i = 0; i < kRowsPerThread * kChannels; ++i) {
    const int row = i / kChannels;
    if (top + row < job.target.height)
      job.target.row<T>(top + row)[column * kChannels + i % kChannels] = samples[row][i % kChannels];
  }
}

template <class T>
auto kernel_for(int channels) {
  return channels == 1   ? resample_kernel<T, 1>
         : channels == 2 ? resample_kernel<T, 2>
         : channels == 3 ? resample_kernel<T, 3>
                         : resample_kernel<T, 4>;
}

}  // namespace

void ResampleKernel::cuda(const Executor& executor, const ResampleJob& job) {
  const Plane& target = job.target;
  launch(executor, grid_over(target.width, ceil_div(target.height, kRowsPerThread), {2 * kWarp, 4}),
         target.bits > 8 ? kernel_for<uint16_t>(target.channels) : kernel_for<uint8_t>(target.channels), job);
}

}  // namespace keen
