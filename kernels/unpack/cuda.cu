#include "kernels/support/launch.cuh"
#include "kernels/unpack/unpack.h"

namespace keen {
namespace {

/// One store's worth. With the packing a constant, so are all the shifts.
constexpr int kSamplesPerThread = 8;

template <Packing kPacking>
__global__ void unpack_kernel(UnpackJob job) {
  const int left = thread_x() * kSamplesPerThread, y = thread_y();
  if (left >= job.target.width || y >= job.target.height) return;
  job.packing = kPacking;
  job.source.data += thread_x() * bits_of(kPacking);
  const auto pair = [&](int x) {
    return left + x < job.target.width ? static_cast<unsigned>(job.sample(x, y) | job.sample(x + 1, y) << 16)
                                       : 0;
  };
  *reinterpret_cast<uint4*>(job.target.row<uint16_t>(y) + left) =
      make_uint4(pair(0), pair(2), pair(4), pair(6));
}

}  // namespace

void UnpackKernel::cuda(const Executor& executor, const UnpackJob& job) {
  launch(executor, grid_over(ceil_div(job.target.width, kSamplesPerThread), job.target.height, {kWarp, 8}),
         job.packing == Packing::lsb_10    ? unpack_kernel<Packing::lsb_10>
         : job.packing == Packing::lsb_12  ? unpack_kernel<Packing::lsb_12>
         : job.packing == Packing::gige_10 ? unpack_kernel<Packing::gige_10>
                                           : unpack_kernel<Packing::gige_12>,
         job);
}

}  // namespace keen
