#include "kernels/support/simd_dispatch.h"

#include "kernels/diffuse/paths.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/diffuse/paths_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/support/simd_ops.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {

struct VectorBlockSums {
  template <bool kSquares>
  static float over(const float* a, const float* b, ptrdiff_t stride) {
    constexpr int kVectors = kPathBlock / kLanes<float>, kChains = 4;
    Vec<float> sums[kChains] = {splat<float>(0), splat<float>(0), splat<float>(0), splat<float>(0)};
#pragma GCC unroll 64
    for (int i = 0; i < kPathBlock * kVectors; ++i) {
      const ptrdiff_t at = i / kVectors * stride + i % kVectors * kLanes<float>;
      const auto difference = load(a + at) - load(b + at);
      sums[i % kChains] += kSquares ? difference * difference : hn::Abs(difference);
    }
    return hn::GetLane(hn::SumOfLanes(Tag<float>(), sums[0] + sums[1] + (sums[2] + sums[3])));
  }
  static float magnitudes(const float* a, const float* b, ptrdiff_t stride) {
    return over<false>(a, b, stride);
  }
  static float squares(const float* a, const float* b, ptrdiff_t stride) { return over<true>(a, b, stride); }
};

HWY_FLATTEN void match_paths(const PathMatchJob& job, int begin, int end) {
  for (int row = begin; row < end; ++row) {
    for (int frame = 0; frame < job.frames.count; ++frame) {
      for (int column = 0; column < job.level.block_columns(); ++column)
        job.result(column, row, frame) = job.match(VectorBlockSums(), column, row, frame);
    }
  }
}

HWY_FLATTEN void average_paths(const PathAverageJob& job, int begin, int end) {
  for (int row = begin; row < end; ++row) {
    for (int x = 0; x < job.level.width; x += kPathStride)
      job.run<kPathStride, kPathStride>(x, row * kPathStride);
  }
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace keen {

/// This is a small part of the work, and is only shared out.
void PathKernel::simd(const Executor& executor, const PathLevelJob& job) {
  executor.workers->split(job.rows(), rows_worth_a_thread(4 * job.columns()), [&](int begin, int end) {
    for (int row = begin; row < end; ++row) {
      for (int column = 0; column < job.columns(); ++column) job.run(column, row);
    }
  });
}

void PathKernel::simd(const Executor& executor, const PathMatchJob& job) {
  const auto rows = KEEN_SIMD_PICK(executor.simd, match_paths);
  executor.workers->split(job.level.block_rows(), 1, [&](int begin, int end) { rows(job, begin, end); });
}

void PathKernel::simd(const Executor& executor, const PathAverageJob& job) {
  const auto rows = KEEN_SIMD_PICK(executor.simd, average_paths);
  executor.workers->split(job.level.block_rows() - 1, 2, [&](int begin, int end) { rows(job, begin, end); });
}

}  // namespace keen
#endif
