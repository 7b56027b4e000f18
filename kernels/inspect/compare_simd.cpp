// A tile's four neighbours are interpolated one after another, each down a column of vectors with its last
// three rows in registers, into buffers that stay in the first-level cache. One more pass combines them.
#include "kernels/support/simd_dispatch.h"

#include <utility>

#include "kernels/inspect/pixel.h"
#include "kernels/inspect/windows.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/inspect/compare_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/support/simd_ops.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {
namespace {

using Levels = Vec<int16_t>;
using Column = Levels[kMaxTileSide];
constexpr int kStep = kLanes<int16_t>;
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

HWY_INLINE void range_column(const int16_t* at, ptrdiff_t stride, int rows, Column& out) {
  Levels above = load(at - stride), middle = load(at);
  for (int y = 0; y < rows; ++y, at += stride) {
    const Levels left = load(at - 1), right = load(at + 1), below = load(at + stride);
    out[y] = hn::Max(hn::Max(hn::Max(left, right), hn::Max(above, below)), middle) -
             hn::Min(hn::Min(hn::Min(left, right), hn::Min(above, below)), middle);
    above = middle;
    middle = below;
  }
}

HWY_INLINE Levels less_or_zero(Levels size, Levels allowance) {
  return as<int16_t>(hn::SaturatedSub(as<uint16_t>(size), as<uint16_t>(allowance)));
}

class TileComparer {
 public:
  TileComparer(const CompareJob& job, int index)
      : job_(job), plan_(job.plans[index]), tile_(job.grid.tile(index)), stride_(job.levels.stride / 2) {
    for (int x = 0; x < tile_.width; x += kStep) {
      const int16_t* at = job.levels.row<int16_t>(tile_.y) + tile_.x + x;
      const int16_t* tile_mask = job.tile_masks + job.grid.slot(plan_.tile_mask) + x;
      int16_t* excess = job.excess + job.grid.slot(index) + x;
      find_residuals(at, tile_mask);
      range_column(at + plan_.edge.dy * stride_ + plan_.edge.dx, stride_, tile_.height, ranges_);
      store_excess(x, excess);
      store_quads(x);
      sample_rows(at, tile_mask, excess);
    }
    const auto total = [](Levels counts)
                           HWY_ATTR { return sum_of_lanes(multiply_pairs(counts, splat<int16_t>(1))); };
    job.sums[index] = finish_sums(job.grid, plan_,
                                  {sum_of_lanes(residual_),
                                   0,
                                   sum_of_lanes(offset_),
                                   sum_of_lanes(control_),
                                   {total(edges_), total(outliers_), total(edge_outliers_)}});
  }

 private:
  HWY_INLINE void find_residuals(const int16_t* at, const int16_t* tile_mask) {
    const int rows = tile_.height;
    const ptrdiff_t stride = stride_;
    Column halves[kNeighbours];
    for (int i = 0; i < kNeighbours; ++i) {
      const Neighbour& n = plan_.neighbours[i];
      const auto interpolate = is_cubic(n.across) ? is_cubic(n.down) ? interpolate_column<true, true>
                                                                     : interpolate_column<true, false>
                               : is_cubic(n.down) ? interpolate_column<false, true>
                                                  : interpolate_column<false, false>;
      interpolate(at, stride, rows, n, halves[i]);
    }
    for (int y = 0; y < rows; ++y, at += stride, tile_mask += kMaxTileSide) {
      const Levels a = halves[0][y], b = halves[1][y], c = halves[2][y], d = halves[3][y];
      const Levels median = hn::Max(hn::Min(a, b), hn::Min(c, d)) + hn::Min(hn::Max(a, b), hn::Max(c, d));
      __builtin_prefetch(at + kPrefetchAhead);
      residuals_[y] = hn::And(load(at) - median, load(tile_mask));
    }
    for (int y = rows; y % kCellSide != 0; ++y) residuals_[y] = ranges_[y] = splat<int16_t>(0);
  }

  HWY_INLINE void store_excess(int x, int16_t* out) {
    const Levels slack = splat<int16_t>(plan_.slack), gain = splat<int16_t>(plan_.gain);
    const TileGrid cells = job_.grid.cells();
    const int cell_count = ceil_div(std::min(kStep, tile_.width - x), kCellSide);
    int16_t* peaks = job_.cell_excess + cells.index_at(tile_.x + x, tile_.y);
    for (int top = 0; top < tile_.height; top += kCellSide, peaks += cells.columns()) {
      Levels peak = splat<int16_t>(0);
      for (int y = top; y < top + kCellSide; ++y, out += kMaxTileSide) {
        const Levels residual = residuals_[y];
        const Levels excess = hn::MulFixedPoint15(
            less_or_zero(hn::Abs(residual), hn::MulFixedPoint15(ranges_[y], slack)), gain);
        store(with_sign_of(excess, residual), out);
        peak = hn::Max(peak, excess);
      }
      int16_t lanes[kStep];
      store(block_max(peak), lanes);
      for (ptrdiff_t i = 0; i < cell_count; ++i)
        peaks[i] = std::max(lanes[kCellSide * i], lanes[kCellSide * i + 1]);
    }
  }

  /// Lanes past the tile hold zeros, which the next tile of the row overwrites.
  HWY_INLINE void store_quads(int x) {
    const Levels outlier = splat<int16_t>(job_.scales.outlier), pooling = splat<int16_t>(job_.scales.pooling);
    const Levels slack = splat<int16_t>(plan_.pool_slack), ones = splat<int16_t>(1);
    const ptrdiff_t stride = job_.quads.stride / 4;
    int32_t* out = job_.quads.row<int32_t>(tile_.y / 2) + (tile_.x + x) / 2;
    auto residual_sum = residual_, offset_sum = offset_;
    for (int y = 0, rows = tile_.height; y < rows; y += 2, out += stride) {
      Levels capped = splat<int16_t>(0), energy = capped, sum = capped;
      for (int row = y; row < y + 2; ++row) {
        const Levels size = hn::Abs(residuals_[row]);
        const Levels forgiven = hn::MulFixedPoint15(less_or_zero(ranges_[row], outlier), slack);
        const Levels pooled =
            hn::Min(hn::MulFixedPoint15(less_or_zero(size, forgiven), pooling), splat<int16_t>(kMostPooled));
        capped += hn::Min(size, outlier);
        energy += pooled;
        sum += with_sign_of(pooled, residuals_[row]);
      }
      const auto signed_quads = multiply_pairs(sum, ones);
      __builtin_prefetch(out + kPrefetchAhead / 2, 1);
      store(signed_quads + hn::ShiftLeft<16>(multiply_pairs(energy, ones)), out);
      offset_sum += signed_quads;
      residual_sum += multiply_pairs(capped, ones);
    }
    residual_ = residual_sum;
    offset_ = offset_sum;
  }

  HWY_INLINE void sample_rows(const int16_t* at, const int16_t* tile_mask, const int16_t* excess) {
    const Tag<int16_t> tag;
    const ptrdiff_t control = plan_.control.dy * stride_ + plan_.control.dx;
    for (ptrdiff_t y = sampled_row(tile_); y < tile_.height; y += 4) {
      const int16_t* own = at + y * stride_;
      const Levels inspected = load(tile_mask + y * kMaxTileSide);
      const Levels edge =
          hn::And(inspected, hn::VecFromMask(tag, ranges_[y] > splat<int16_t>(job_.scales.edge_range)));
      const Levels outlier = hn::VecFromMask(
          tag, hn::Abs(load(excess + y * kMaxTileSide)) > splat<int16_t>(job_.scales.outlier));
      control_ -= multiply_pairs(hn::Abs(load(own) - load(own + control)), inspected);
      edges_ -= edge;
      outliers_ -= outlier;
      edge_outliers_ -= hn::And(edge, outlier);
    }
  }

  const CompareJob& job_;
  const TilePlan& plan_;
  const Rect tile_;
  const ptrdiff_t stride_;
  Column residuals_, ranges_;
  Vec<int32_t> residual_ = splat<int32_t>(0), offset_ = residual_, control_ = residual_;
  Levels edges_ = splat<int16_t>(0), outliers_ = edges_, edge_outliers_ = edges_;
};

}  // namespace

void compare_tiles(const CompareJob& job, int begin, int end) {
  for (int index = begin; index < end; ++index) TileComparer(job, index);
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace keen {

void CompareKernel::simd(const Executor& executor, const CompareJob& job) {
  const auto tiles = KEEN_SIMD_PICK(executor.simd, compare_tiles);
  const int columns = job.grid.columns();
  executor.workers->split(job.grid.rows(), 1 + 32 / columns,
                          [&](int begin, int end) { tiles(job, begin * columns, end * columns); });
}

}  // namespace keen
#endif
