// Vectors of 16-bit levels. Compiled once for each target, so the guard toggles.
#if defined(KEEN_LEVEL_LANES_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KEEN_LEVEL_LANES_H
#undef KEEN_LEVEL_LANES_H
#else
#define KEEN_LEVEL_LANES_H
#endif

#include "kernels/support/simd_ops.h"
#include "kernels/support/stage.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {

using Levels = Vec<int16_t>;
constexpr int kStep = kLanes<int16_t>;

HWY_INLINE Levels all(int value) { return splat<int16_t>(value); }
HWY_INLINE Levels scaled(Levels values, Levels fractions) { return hn::MulFixedPoint15(values, fractions); }
HWY_INLINE Levels within(Levels values, int low, int high) {
  return hn::Min(hn::Max(values, all(low)), all(high));
}

/// Two vectors of values that fit 16 bits as one, in plain order.
HWY_INLINE Levels narrowed(Vec<int32_t> first, Vec<int32_t> second) {
  return hn::ConcatEven(Tag<int16_t>(), as<int16_t>(second), as<int16_t>(first));
}

/// Aligned samples of this thread's own, until the next call. They hold anything.
inline int16_t* scratch_row(int count) {
  thread_local AlignedBytes bytes;
  return bytes.reserve<int16_t>(count);
}

HWY_INLINE void prefetch(const Plane& plane, const Rect& area) {
  constexpr int kLine = 32;
  for (int y = area.y; y < area.bottom(); ++y) {
    const int16_t* row = plane.row<int16_t>(y);
    for (int x = area.x; x < area.right() - 1; x += kLine) __builtin_prefetch(row + x);
    __builtin_prefetch(row + area.right() - 1);
  }
}

/// Stores `body(x)` along a row, and nothing past its end.
template <class Body>
HWY_INLINE void fill_row(int16_t* row, int width, Body body) {
  int x = 0;
  for (; x + kStep <= width; x += kStep) store(body(x), row + x);
  if (x < width) store_up_to(body(x), row + x, width - x);
}

/// A stage with vector code specialises one of these two.
template <class Job>
void stage_row(const Job& job, int y) {
  for (int x = 0; x < job.target.width; ++x) job.at(x, y);
}
template <class Job>
void stage_rows(const Job& job, int begin, int end) {
  for (int y = begin; y < end; ++y) stage_row(job, y);
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
template <class Job>
void keen::StageKernel<Job>::simd(Sweep& sweep, const Job& job) {
  RowStage stage{job.target.height, job.target.row_bytes(), {}, {{{job.target.data}}}};
  if constexpr (requires { job.describe(stage); }) job.describe(stage);
  stage.run = std::bind_front(KEEN_SIMD_PICK(sweep.executor().simd, stage_rows<Job>), job);
  sweep.add_stage(std::move(stage));
}
#endif
#endif
