// Large medians of bytes.
#include "kernels/support/simd_dispatch.h"

#include "kernels/median/median.h"
#include "kernels/support/strips.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/median/histogram_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/median/column_histograms.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {

__attribute__((flatten)) void histogram_strip(const MedianJob& job, const Rect& strip, int channel) {
  const int used = strip.width + job.width - 1, step = job.source.channels, radius = job.height / 2;
  const ColumnHistograms histograms(job, strip.width);
  const BorderedRows<uint8_t> entering(job.source, strip.x - job.width / 2, used, used * step, 0);
  const BorderedRows<uint8_t> leaving(job.source, strip.x - job.width / 2, used, used * step, 1);
  for (int y = strip.y - 2 * radius; y < strip.bottom(); ++y) {
    histograms.slide_down(entering.row(y + radius).at(0) + channel,
                          y > strip.y ? leaving.row(y - radius - 1).at(0) + channel : nullptr, step);
    if (y < strip.y) continue;
    uint8_t* out = job.target.row(y) + strip.x * step + channel;
    histograms.search([out, step](int x, RankedBin found)
                          HWY_ATTR { out[x * step] = static_cast<uint8_t>(found.bin); });
  }
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
void keen::median_by_histograms(const Executor& executor, const MedianJob& job) {
  // A sliding sum has no use for wider vectors, and AVX-512's masks take longer to count.
  [[maybe_unused]] const SimdLevel level =
      job.width > kWidestAfresh ? std::min(executor.simd, SimdLevel::avx2) : executor.simd;
  const auto strip = KEEN_SIMD_PICK(level, histogram_strip);
  // A picture uses few of a column's fine bins at a time, so about this many columns stay in the nearest
  // cache.
  constexpr int kStripWidth = 640;
  for_each_strip(executor, job, kStripWidth, job.height, [&](const Rect& area) {
    for (int channel = 0; channel < job.source.channels; ++channel) strip(job, area, channel);
  });
}
#endif
