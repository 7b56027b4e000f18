// Goes down strips that stay in the first-level cache. Each row's moments are stored once, and summed across
// from there; sums down come from a ring of three rows. Columns keep their best key until a row of cells is
// done.
#include "kernels/support/simd_dispatch.h"

#include "kernels/track/corner.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/track/corners_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/support/simd_ops.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {
namespace {

using Ints = Vec<int32_t>;
constexpr int kStep = kLanes<int32_t>;
constexpr int kStrip = 384;

struct alignas(64) MomentRow {
  int32_t xx[kStrip + kStep], xy[kStrip + kStep], yy[kStrip + kStep];
};

/// From one pixel before `centre`.
HWY_INLINE void take_moments(const int16_t* centre, ptrdiff_t stride, int count, MomentRow& out) {
  constexpr int kWide = kLanes<int16_t>;
  alignas(64) int16_t across[kStrip + kWide], down[kStrip + kWide];
  for (int x = 0; x < count; x += kWide) {
    const auto at = [&](int dx, int dy) HWY_ATTR {
      return hn::ShiftRight<kCornerShift>(load(centre + dy * stride + x + dx - 1));
    };
    const auto falling = at(1, 1) - at(-1, -1), rising = at(1, -1) - at(-1, 1);
    store(falling + rising + hn::ShiftLeft<1>(at(1, 0) - at(-1, 0)), across + x);
    store(falling - rising + hn::ShiftLeft<1>(at(0, 1) - at(0, -1)), down + x);
  }
  // With a zero in each high half, multiplying pairs is a plain signed product.
  const auto widened = [](const int16_t* from) HWY_ATTR {
    return as<int16_t>(load_widened<uint32_t>(reinterpret_cast<const uint16_t*>(from)));
  };
  for (int x = 0; x < count; x += kStep) {
    const auto a = widened(across + x), d = widened(down + x);
    store(multiply_pairs(a, a), out.xx + x);
    store(multiply_pairs(a, d), out.xy + x);
    store(multiply_pairs(d, d), out.yy + x);
  }
}

void score_strip(const CornerJob& job, int left, int top, int bottom) {
  const Plane& levels = job.levels;
  const int width = std::min(kStrip, levels.width - left);
  const Ints lane = hn::Iota(Tag<int32_t>(), 0);
  MomentRow moments{}, ring[2] = {};
  alignas(64) int32_t best[kStrip] = {};
  for (int y = top - 2; y < bottom; ++y) {
    take_moments(levels.row<int16_t>(y + 1) + left, levels.stride / 2, width + 2, moments);
    MomentRow &oldest = ring[y & 1], &middle = ring[~y & 1];
    for (int x = 0; x < width; x += kStep) {
      const auto block = [x](const int32_t* fresh, int32_t* first, const int32_t* second) HWY_ATTR {
        const Ints across = load(fresh + x) + load(fresh + x + 1) + load(fresh + x + 2);
        const Ints sum = across + load(first + x) + load(second + x);
        store(across, first + x);
        return sum;
      };
      const Ints xx = block(moments.xx, oldest.xx, middle.xx), xy = block(moments.xy, oldest.xy, middle.xy);
      const Ints yy = block(moments.yy, oldest.yy, middle.yy);
      if (y < top) continue;
      const auto difference = hn::ConvertTo(Tag<float>(), xx - yy),
                 mixed = hn::ConvertTo(Tag<float>(), xy + xy);
      const auto score =
          hn::ConvertTo(Tag<float>(), xx + yy) - hn::Sqrt(difference * difference + mixed * mixed);
      const Ints place = hn::And(lane + splat<int32_t>(x), splat<int32_t>(kCornerCell - 1)) +
                         splat<int32_t>(y % kCornerCell * kCornerCell);
      store(hn::Max(load(best + x),
                    hn::Or(hn::AndNot(splat<int32_t>(CornerKey::kPlaces), as<int32_t>(score)), place)),
            best + x);
    }
    if (y < top || ((y + 1) % kCornerCell != 0 && y + 1 < bottom)) continue;
    std::fill_n(best, std::max(0, job.margin - left), 0);
    std::fill(best + std::clamp(levels.width - job.margin - left, 0, kStrip), best + kStrip, 0);
    CornerKey* out = job.cells + y / kCornerCell * job.columns() + left / kCornerCell;
    for (int x = 0; x < width; x += kCornerCell) {
      const hn::Full128<int32_t> quad;
      (out++)->bits = hn::GetLane(
          hn::MaxOfLanes(quad, hn::Max(hn::LoadU(quad, best + x), hn::LoadU(quad, best + x + 4))));
    }
    std::fill_n(best, kStrip, 0);
  }
}

}  // namespace

void corner_rows(const CornerJob& job, int begin, int end) {
  std::fill(job.cells + begin * job.columns(), job.cells + end * job.columns(), CornerKey{});
  // Bands are short enough for one strip to find what the last has brought into the cache.
  constexpr int kBand = 8;
  for (int band = begin; band < end; band += kBand) {
    const int top = std::max(band * kCornerCell, job.margin);
    const int bottom = std::min(std::min(band + kBand, end) * kCornerCell, job.levels.height - job.margin);
    for (int left = 0; top < bottom && left < job.levels.width; left += kStrip)
      score_strip(job, left, top, bottom);
  }
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace keen {

void CornerKernel::simd(const Executor& executor, const CornerJob& job) {
  const auto rows = KEEN_SIMD_PICK(executor.simd, corner_rows);
  executor.workers->split(job.rows(), 4 + 1024 / job.columns(),
                          [&](int begin, int end) { rows(job, begin, end); });
}

}  // namespace keen
#endif
