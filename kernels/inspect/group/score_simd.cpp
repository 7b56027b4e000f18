#include "kernels/support/simd_dispatch.h"

#include "kernels/inspect/group/group.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/inspect/group/score_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/support/simd_ops.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {

void score_rows(const GroupJob& job, int begin, int end) {
  constexpr int kStep = kLanes<int32_t>;
  const int columns = job.cells.columns();
  AlignedBytes memory;
  auto* const keys = memory.reserve<int32_t>(columns + kStep);
  std::vector<int16_t> spread(columns + kStep);
  for (int row = begin; row < end; ++row) {
    std::fill_n(keys, columns + kStep, 0);
    for (int i = 0; i < job.layer_count; ++i) {
      const ScoreLayer& layer = job.layers[i];
      const int16_t* peaks = layer.values.row<int16_t>(row >> layer.spread_y);
      if (const int shift = layer.spread_x; shift == 1) {
        for (int x = 0; x < layer.values.width; ++x) spread[2 * x] = spread[2 * x + 1] = peaks[x];
        peaks = spread.data();
      } else if (shift > 1) {
        for (int x = 0; x < columns; ++x) spread[x] = peaks[x >> shift];
        peaks = spread.data();
      }
      const ScoreScale scale = job.layers[i].scale;
      for (int x = 0; x < columns; x += kStep) {
        const auto scores =
            hn::ConvertTo(Tag<float>(), load_widened<int32_t>(peaks + x) - splat<int32_t>(scale.base)) *
            splat<float>(scale.gain);
        const auto whole = truncated(hn::Min(hn::Max(scores, splat<float>(0)), splat<float>(kMaxScore)));
        store(hn::Max(load(&keys[x]), hn::ShiftLeft<kLayerBits>(whole) + splat<int32_t>(i)), &keys[x]);
      }
    }
    std::copy_n(keys, columns, job.keys + ptrdiff_t{row} * columns);
  }
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace keen {

void score_cells([[maybe_unused]] SimdLevel level, const GroupJob& job, int begin, int end) {
  KEEN_SIMD_PICK(level, score_rows)(job, begin, end);
}

}  // namespace keen
#endif
