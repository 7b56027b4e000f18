// A tile's four neighbours are interpolated one after another, each down a column of vectors with its last
// three rows in registers, into buffers that stay in the first-level cache. One more pass combines them.
#include "kernels/support/simd_dispatch.h"

#include <utility>

#include "kernels/inspect/score/pitch/compare.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/inspect/score/pitch/compare_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/support/level_lanes.inc.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {
namespace {

using Column = Levels[kMaxTileSide];
/// Tiles are read down their columns, which processors do not foresee.
constexpr int kPrefetchAhead = 2 * kMaxTileSide;

/// `kUnscaled` says that a slope's middle weight is 1.
template <bool kCubic, bool kUnscaled>
struct VectorTaps {
  Levels weight[4];

  explicit VectorTaps(const int16_t (&weights)[4]) {
    for (int i = 0; i < 4; ++i) weight[i] = splat<int16_t>(weights[i]);
  }
  HWY_INLINE Levels apply(Levels a, Levels b, Levels c, Levels d) const {
    const Levels slope = hn::MulFixedPoint15(a - c, weight[0]) +
                         (kUnscaled && !kCubic ? b : hn::MulFixedPoint15(b, weight[1]));
    return kCubic ? slope + (hn::MulFixedPoint15(c, weight[2]) + hn::MulFixedPoint15(d, weight[3])) : slope;
  }
};

template <bool kCubicAcross, bool kCubicDown>
void interpolate_column(const int16_t* at, ptrdiff_t stride, int rows, const Neighbour& n, Column& out) {
  const VectorTaps<kCubicAcross, true> across(n.across);
  const VectorTaps<kCubicDown, false> down(n.down);
  const int16_t* row = at + (n.dy - 1) * stride + n.dx;
  const auto next_row = [&]() HWY_ATTR {
    const int16_t* p = std::exchange(row, row + stride);
    __builtin_prefetch(p + kPrefetchAhead);
    return across.apply(load(p - 1), load(p), load(p + 1), load(p + 2));
  };
  Levels a = next_row();
  Levels b = next_row();
  Levels c = kCubicDown ? next_row() : b;
#pragma GCC unroll 4
  for (int y = 0; y < rows; ++y) {
    const Levels newest = next_row();
    if (!kCubicDown) c = newest;
    out[y] = down.apply(a, b, c, newest);
    a = b;
    b = c;
    c = newest;
  }
}

HWY_INLINE Levels less_or_zero(Levels size, Levels allowance) {
  return as<int16_t>(hn::SaturatedSub(as<uint16_t>(size), as<uint16_t>(allowance)));
}

void compare_column(const CompareJob& job, const TilePlan& plan, const Rect& column) {
  const ptrdiff_t stride = job.levels.stride / 2;
  const int16_t* at = job.levels.row<int16_t>(column.y) + column.x;
  Column halves[kNeighbours];
  for (int i = 0; i < kNeighbours; ++i) {
    const Neighbour& n = plan.neighbours[i];
    const auto interpolate = is_cubic(n.across) ? is_cubic(n.down) ? interpolate_column<true, true>
                                                                   : interpolate_column<true, false>
                             : is_cubic(n.down) ? interpolate_column<false, true>
                                                : interpolate_column<false, false>;
    interpolate(at, stride, column.height, n, halves[i]);
  }
  const Levels slack = all(plan.slack), pool_slack = all(plan.pool_slack), gain = all(plan.gain),
               pool_gain = all(plan.pool_gain), noise_range = all(job.noise_range);
  const int16_t* edge = at + plan.edge.dy * stride + plan.edge.dx;
  int16_t *residuals = job.residual.row<int16_t>(column.y) + column.x,
          *differences = job.difference.row<int16_t>(column.y) + column.x;
  const ptrdiff_t out_stride = job.residual.stride / 2;
  Levels above = load(edge - stride), middle = load(edge);
  for (int y = 0, count = column.width; y < column.height;
       ++y, at += stride, edge += stride, residuals += out_stride, differences += out_stride) {
    const Levels left = load(edge - 1), right = load(edge + 1), below = load(edge + stride);
    const Levels range = hn::Max(hn::Max(hn::Max(left, right), hn::Max(above, below)), middle) -
                         hn::Min(hn::Min(hn::Min(left, right), hn::Min(above, below)), middle);
    above = middle, middle = below;
    const Levels a = halves[0][y], b = halves[1][y], c = halves[2][y], d = halves[3][y];
    const Levels difference =
        load(at) - (hn::Max(hn::Min(a, b), hn::Min(c, d)) + hn::Min(hn::Max(a, b), hn::Max(c, d)));
    const Levels size = hn::Abs(difference);
    __builtin_prefetch(at + kPrefetchAhead);
    __builtin_prefetch(residuals + kPrefetchAhead, 1);
    __builtin_prefetch(differences + kPrefetchAhead, 1);
    store_up_to(with_sign_of(scaled(less_or_zero(size, scaled(range, slack)), gain), difference), residuals,
                count);
    store_up_to(with_sign_of(scaled(less_or_zero(size, scaled(less_or_zero(range, noise_range), pool_slack)),
                                    pool_gain),
                             difference),
                differences, count);
  }
}

}  // namespace

void compare_tiles(const CompareJob& job, int begin, int end) {
  for (int index = begin; index < end; ++index) {
    const Rect tile = job.grid.tile(index);
    for (int x = tile.x; x < tile.right(); x += kStep)
      compare_column(job, job.plans[index], {x, tile.y, tile.right() - x, tile.height});
  }
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace keen {

void CompareKernel::simd(Sweep& sweep, const CompareJob& job) {
  const auto tiles = KEEN_SIMD_PICK(sweep.executor().simd, compare_tiles);
  const int columns = job.grid.columns(), side = job.grid.side;
  sweep.add_stage({.height = job.grid.rows(),
                   .row_bytes = side * job.levels.row_bytes(),
                   .writes = {{{job.residual.data, 0, side}, {job.difference.data, 0, side}}},
                   .run = [=](int begin, int end) { tiles(job, begin * columns, end * columns); }});
}

}  // namespace keen
#endif
