// Halving filters a row's columns into a buffer, and then pairs of those.
#include "kernels/support/simd_dispatch.h"

#include "kernels/inspect/base/halve.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/inspect/base/halve_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/support/level_lanes.inc.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {
namespace {

void halve_along(const int16_t* in, int16_t* out, int width) {
  const Levels rising = as<int16_t>(splat<int32_t>(3 << 16 | 1)),
               falling = as<int16_t>(splat<int32_t>(1 << 16 | 3));
  const auto sums = [&](const int16_t* at) HWY_ATTR {
    return hn::ShiftRight<3>(multiply_pairs(load(at - 1), rising) + multiply_pairs(load(at + 1), falling) +
                             splat<int32_t>(4));
  };
  fill_row(out, width, [&](int x) HWY_ATTR { return narrowed(sums(in + 2 * x), sums(in + 2 * x + kStep)); });
}

/// Each pair of rows serves two rows of the target, so its part in the next is carried over.
template <Derivation kDerivation>
void halve_rows(const MapJob& job, int begin, int end) {
  const Levels pooling = all(job.pooling);
  const auto read = [&](const int16_t* at) HWY_ATTR {
    if constexpr (kDerivation == Derivation::halved) return load(at);
    if constexpr (kDerivation == Derivation::sizes)
      return hn::Min(scaled(hn::Abs(load(at)), pooling), all(kMaxPooled));
    return within(scaled(load(at), pooling), -kMaxPooled, kMaxPooled);
  };
  const ptrdiff_t stride = job.source.stride / 2;
  const int width = job.source.width, padded = round_up(width, kStep) + 3 * kStep;
  int16_t *const carried = scratch_row(2 * padded), *const columns = carried + padded;
  store(all(0), columns - kStep), store(all(0), columns + width);
  const int16_t* in = job.source.row<int16_t>(2 * begin);
  for (int x = 0; x < width; x += kStep) {
    const Levels below = read(in + x);
    store(read(in + x - stride) + below + below + below, carried + x);
  }
  for (int y = begin; y < end; ++y, in += 2 * stride) {
    int16_t* out = job.target.row<int16_t>(y);
    fill_row(job.along_x ? columns : out, width, [&](int x) HWY_ATTR {
      const Levels above = read(in + x + stride), below = read(in + x + 2 * stride), both = above + below;
      const Levels sum = load(carried + x) + both + above + above + all(4);
      store(both + below + below, carried + x);
      return hn::ShiftRight<3>(sum);
    });
    if (job.along_x) halve_along(columns, out, job.target.width);
  }
}

void ridge_rows(const MapJob& job, int begin, int end) {
  const int dx = job.along_x ? kRidgeRadius : 0, dy = job.along_y ? kRidgeRadius : 0;
  const ptrdiff_t aside = dy * job.source.stride / 2 + dx;
  const int width = job.target.width;
  const bool crest = job.derivation == Derivation::crest;
  for (int y = std::max(begin, dy); y < std::min(end, job.target.height - dy); ++y) {
    const int16_t* in = job.source.row<int16_t>(y);
    int16_t* out = job.target.row<int16_t>(y);
    fill_row(out, width, [&](int x) HWY_ATTR {
      const Levels own = load(in + x), before = load(in + x - aside), after = load(in + x + aside);
      return crest ? own - hn::Max(before, after) : hn::ShiftRight<2>(own + own - before - after + all(2));
    });
    for (int x = 0; x < std::min(dx, width); ++x) out[x] = out[width - 1 - x] = 0;
  }
}

}  // namespace

void map_rows(const MapJob& job, int begin, int end) {
  if (job.derivation >= Derivation::ridge) return ridge_rows(job, begin, end);
  if (job.derivation == Derivation::pooled) return halve_rows<Derivation::pooled>(job, begin, end);
  if (job.derivation == Derivation::sizes) return halve_rows<Derivation::sizes>(job, begin, end);
  if (job.along_y) return halve_rows<Derivation::halved>(job, begin, end);
  for (int y = begin; y < end; ++y)
    halve_along(job.source.row<int16_t>(y), job.target.row<int16_t>(y), job.target.width);
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace keen {

void MapKernel::simd(Sweep& sweep, std::span<const MapJob> jobs) {
  const auto rows = KEEN_SIMD_PICK(sweep.executor().simd, map_rows);
  for (const MapJob& job : jobs) {
    const bool ridge = job.derivation >= Derivation::ridge;
    const int times = job.along_y && !ridge ? 2 : 1;
    sweep.add_stage({.height = job.target.height,
                     .row_bytes = times * job.source.row_bytes(),
                     .reads = {{{job.source.data,
                                 !job.along_y ? 0
                                 : ridge      ? kRidgeRadius
                                              : 1,
                                 times}}},
                     .writes = {{{job.target.data}}},
                     .grain = 6,
                     .run = std::bind_front(rows, job)});
  }
}

}  // namespace keen
#endif
