#include "kernels/luma/luma.h"
#include "kernels/support/launch.cuh"

namespace keen {
namespace {

constexpr int kLumaRowsPerThread = 8;

__global__ void luma_kernel(LumaJob job) {
  const Plane& levels = job.levels;
  const int x = thread_x() - kLevelBorder;
  const int top = thread_y() * kLumaRowsPerThread - kLevelBorder;
  uint32_t bits = 0;
  int column[kLumaRowsPerThread];
#pragma unroll
  for (int i = 0; i < kLumaRowsPerThread; ++i) {
    column[i] =
        level_of(job.source, job.depth, replicate(x, levels.width), replicate(top + i, levels.height), bits);
  }
#pragma unroll
  for (int i = 0; i < kLumaRowsPerThread; ++i) {
    if (x < levels.width + kLevelBorder && top + i < levels.height + kLevelBorder) {
      levels.row<int16_t>(top + i)[x] = static_cast<int16_t>(column[i]);
    }
  }
  if (job.source.plane.bits == 8) return;
  bits = across_lanes(bits, [](uint32_t a, uint32_t b) { return a | b; });
  if (threadIdx.x % kWarp == 0 && (bits & ~job.range->bits) != 0) atomicOr(&job.range->bits, bits);
  if (bits >> job.depth == 0) return;
  uint32_t over_white = 0;
#pragma unroll 1
  for (int y = top; y < top + kLumaRowsPerThread; ++y)
    over_white += levels.bounds().contains(x, y) && is_over_white(job, x, y);
  over_white = sum_of_lanes(over_white);
  if (threadIdx.x % kWarp == 0) atomicAdd(&job.range->over_white, over_white);
}

/// Aligned GRAY8, eight pixels a thread. The first and last threads of a row add its border.
__global__ void grey_luma_kernel(LumaJob job) {
  const Plane& levels = job.levels;
  const int x = 8 * thread_x();
  const int y = thread_y() - kLevelBorder;
  if (x >= levels.width || y >= levels.height + kLevelBorder) return;
  const uint8_t* in = job.source.plane.row(replicate(y, levels.height));
  auto* out = levels.row<int16_t>(y);
  const uint2 bytes = __ldg(reinterpret_cast<const uint2*>(in + x));
  const auto widened = [](uint32_t word, uint32_t selector) {
    return __byte_perm(word, 0, selector) * kLevelsPerGrey;
  };
  *reinterpret_cast<uint4*>(out + x) = make_uint4(widened(bytes.x, 0x4140), widened(bytes.x, 0x4342),
                                                  widened(bytes.y, 0x4140), widened(bytes.y, 0x4342));
  for (int i = 1; i <= kLevelBorder; ++i) {
    if (x == 0) out[-i] = in[0] * kLevelsPerGrey;
    if (x + 8 == levels.width) out[levels.width - 1 + i] = in[levels.width - 1] * kLevelsPerGrey;
  }
}

}  // namespace

void LumaKernel::cuda(const Executor& executor, const LumaJob& job) {
  const Plane& plane = job.source.plane;
  if (plane.pixel_bytes() == 1 && plane.aligned_to(8) && plane.width % 8 == 0) {
    return launch(executor, grid_over(plane.width / 8, plane.height + 2 * kLevelBorder, {32, 8}),
                  grey_luma_kernel, job);
  }
  const int rows = ceil_div(job.levels.height + 2 * kLevelBorder, kLumaRowsPerThread);
  launch(executor, grid_over(job.levels.width + 2 * kLevelBorder, rows, {256, 1}), luma_kernel, job);
}

}  // namespace keen
