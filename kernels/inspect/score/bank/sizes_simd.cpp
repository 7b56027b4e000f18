#include "kernels/support/simd_dispatch.h"

#include "kernels/inspect/score/bank/sizes.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/inspect/score/bank/sizes_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/support/level_lanes.inc.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {
namespace {

template <int kColumns>
HWY_INLINE void copy_patch(const Plane& map, const Rect& patch, int16_t* to) {
  for (int y = 0; y < kRunSamples / kColumns; ++y)
    std::memcpy(to + y * kColumns, map.row<int16_t>(patch.y + y) + patch.x, sizeof(int16_t) * kColumns);
}

/// As `SizeJob::size_in`, for a patch that has all its samples.
HWY_INLINE int size_in_whole(const Plane& map, const Rect& patch) {
  alignas(64) int16_t copy[kRunSamples];
  const int16_t* samples = patch.height == 1 ? map.row<int16_t>(patch.y) + patch.x : copy;
  if (patch.width == 16) copy_patch<16>(map, patch, copy);
  if (patch.width == 8) copy_patch<8>(map, patch, copy);
  if (patch.width == 4) copy_patch<4>(map, patch, copy);
  if (patch.width == 2) copy_patch<2>(map, patch, copy);
  if (patch.width == 1) copy_patch<1>(map, patch, copy);
  return SizeJob::trimmed([&](int maximum) HWY_ATTR {
    auto sums = splat<int32_t>(0);
    for (int i = 0; i < kRunSamples; i += kStep)
      sums += multiply_pairs(hn::Min(hn::Abs(load(samples + i)), all(std::min(maximum, INT16_MAX))), all(1));
    return 16 * sum_of_lanes(sums) / kRunSamples;
  });
}

}  // namespace

HWY_FLATTEN int median_size(const DetectorMap& layer, std::span<const Rect> runs) {
  constexpr size_t kAhead = 8;
  int sizes[kSampledRuns + kLanes<int32_t>];
  if (runs.empty()) return -1;
  // All runs are equally long.
  const Rect shape = SizeJob::patch_of(layer, runs[0]);
  const Plane map = layer.sized;
  const auto patch = [&, shift_x = layer.shift_x, shift_y = layer.shift_y](size_t i) {
    return Rect{runs[i].x >> shift_x, std::min(runs[i].y >> shift_y, map.height - shape.height), shape.width,
                shape.height};
  };
  int any = 0;
  for (size_t i = 0; i < runs.size(); ++i) {
    if (i + kAhead < runs.size() && shape.height <= 2) prefetch(map, patch(i + kAhead));
    any |= sizes[i] = shape.width * shape.height == kRunSamples ? size_in_whole(map, patch(i))
                                                                : SizeJob::size_in(map, patch(i));
  }
  // From its highest bit down, by counting the sizes under each guess.
  const int count = static_cast<int>(runs.size());
  store(splat<int32_t>(INT32_MAX), sizes + count);
  int median = 0;
  for (int bit = static_cast<int>(std::bit_floor<unsigned>(any)); bit > 0; bit /= 2) {
    auto under = splat<int32_t>(0);
    for (int i = 0; i < count; i += kLanes<int32_t>)
      under -= hn::ShiftRight<31>(load(sizes + i) - splat<int32_t>(median + bit));
    if (sum_of_lanes(under) <= count / 2) median += bit;
  }
  return median;
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace keen {

void SizeKernel::simd(const Executor& executor, const SizeJob& job) {
  std::vector<Rect> runs;
  for (int run_index = 0; run_index < kSampledRuns; ++run_index) {
    if (const Rect run = job.runs.run(run_index); job.runs.is_telling(run)) runs.push_back(run);
  }
  executor.workers->split(job.count, 2, [&](int begin, int end) {
    for (int i = begin; i < end; ++i)
      job.take(i, KEEN_SIMD_PICK(executor.simd, median_size)(job.layers[i], runs));
  });
}

}  // namespace keen
#endif
