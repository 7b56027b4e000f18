// A warp compares one tile, a column to a thread, and keeps each neighbour's last three rows in registers.
#include "kernels/inspect/pixel.h"
#include "kernels/support/launch.cuh"

namespace keen {
namespace {

constexpr int kTilesPerBlock = 4;
static_assert(kMaxTileSide == kWarp);

/// One neighbour of a column of pixels, from the top down. Without `kCubic`, its last two weights must be 0.
template <bool kCubic>
class ColumnInterpolator {
 public:
  __device__ ColumnInterpolator(const Plane& levels, int x, int y, const Neighbour& n)
      : row_(levels.row<int16_t>(y + n.dy - 1) + x + n.dx) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      across_[i] = kCubic || i < 2 ? n.across[i] : 0;
      down_[i] = kCubic || i < 2 ? n.down[i] : 0;
    }
    for (int& value : above_) value = next_row(levels);
  }

  __device__ int next(const Plane& levels) {
    const int newest = next_row(levels);
    const int value = weigh(down_, above_[0], above_[1], above_[2], newest);
    above_[0] = above_[1];
    above_[1] = above_[2];
    above_[2] = newest;
    return value;
  }

 private:
  __device__ int next_row(const Plane& levels) {
    const int value = weigh(across_, __ldg(row_ - 1), __ldg(row_), __ldg(row_ + 1), __ldg(row_ + 2));
    row_ += levels.stride >> 1;
    return value;
  }

  int across_[4], down_[4];
  const int16_t* row_;
  int above_[3];
};

/// local_range down a column.
class ColumnRange {
 public:
  __device__ ColumnRange(const Plane& levels, int x, int y)
      : row_(levels.row<int16_t>(y) + x), above_(level_at(levels, x, y - 1)), middle_(__ldg(row_)) {}

  __device__ int next(const Plane& levels) {
    const int left = __ldg(row_ - 1), right = __ldg(row_ + 1), below = __ldg(row_ += levels.stride >> 1);
    const int range = std::max(std::max(std::max(left, right), above_), std::max(middle_, below)) -
                      std::min(std::min(std::min(left, right), above_), std::min(middle_, below));
    above_ = middle_;
    middle_ = below;
    return range;
  }

 private:
  const int16_t* row_;
  int above_, middle_;
};

/// `kWhole` says that the height is a multiple of four. With no test between rows, their loads go out
/// together.
template <bool kWhole, bool kCubic>
__device__ __forceinline__ void compare_tile(const CompareJob& job, const TilePlan& plan, int index) {
  const Rect tile = job.grid.tile(index);
  const int lane = static_cast<int>(threadIdx.x);
  // Threads past the tile's edge repeat its last column, and their mask is clear.
  const int x = std::min(tile.x + lane, tile.right() - 1);
  const bool in_tile = lane < tile.width;
  ColumnInterpolator<kCubic> a(job.levels, x, tile.y, plan.neighbours[0]),
      b(job.levels, x, tile.y, plan.neighbours[1]);
  ColumnInterpolator<kCubic> c(job.levels, x, tile.y, plan.neighbours[2]),
      d(job.levels, x, tile.y, plan.neighbours[3]);
  const int16_t* tile_mask = job.tile_masks + job.grid.slot(plan.tile_mask) + lane;
  int16_t* excess = job.excess + job.grid.slot(index) + lane;
  ColumnRange ranges(job.levels, x + plan.edge.dx, tile.y + plan.edge.dy);
  const int16_t* own = job.levels.row<int16_t>(tile.y) + x;
  TileSums sums;
  int peak = 0;
  for (int top = 0; top < tile.height; top += 4) {
    PixelSamples seen[4];
#pragma unroll
    for (int i = 0; i < 4 && (kWhole || top + i < tile.height); ++i, own += job.levels.stride >> 1) {
      seen[i] = {
          x,
          tile.y + top + i,
          __ldg(own),
          median_of_halves(a.next(job.levels), b.next(job.levels), c.next(job.levels), d.next(job.levels)),
          ranges.next(job.levels),
          __ldg(tile_mask + (top + i) * kMaxTileSide) != 0,
          i == sampled_row(tile)};
    }
    int quads[2] = {};
#pragma unroll
    for (int i = 0; i < 4 && (kWhole || top + i < tile.height); ++i) {
      const int row = top + i;
      const ComparedPixel pixel = compare_pixel(job, plan, seen[i], sums);
      excess[row * kMaxTileSide] = static_cast<int16_t>(pixel.excess);
      peak = std::max(peak, magnitude(pixel.excess));
      quads[i / 2] += pixel.quad_part;
    }
    // Of each pair of threads, one finishes the upper quad and one the lower.
    const int odd = lane % 2;
    const int quad = (odd ? quads[1] : quads[0]) + __shfl_xor_sync(kWholeWarp, odd ? quads[0] : quads[1], 1);
    if (lane - odd < tile.width) job.quads.row<int32_t>((tile.y + top) / 2 + odd)[(tile.x + lane) / 2] = quad;
    if (top % kCellSide == 0 && top + 4 < tile.height) continue;
    peak = max_of_lanes<kCellSide>(peak);
    if (in_tile && lane % kCellSide == 0)
      job.cell_excess[job.grid.cells().index_at(x, tile.y + top)] = static_cast<int16_t>(peak);
    peak = 0;
  }
  const RowSample& sample = sums.sample;
  sums = {sum_of_lanes(sums.residual),
          0,
          sum_of_lanes(sums.offset),
          sum_of_lanes(sums.control),
          {sum_of_lanes(sample.edges), sum_of_lanes(sample.outliers), sum_of_lanes(sample.edge_outliers)}};
  if (lane == 0) job.sums[index] = finish_sums(job.grid, plan, sums);
}

/// On rigid material the neighbours often lie near whole pixels, which halves the work of interpolating.
template <bool kWhole>
__global__ void __launch_bounds__(kTilesPerBlock* kWarp, 4)
    compare_kernel(CompareJob job, int first, int end) {
  const int index = first + static_cast<int>(blockIdx.x * kTilesPerBlock + threadIdx.y);
  if (index >= end) return;
  const TilePlan plan = job.plans[index];
  bool cubic = !kWhole;
#pragma unroll
  for (const Neighbour& n : plan.neighbours) cubic |= is_cubic(n.across) || is_cubic(n.down);
  cubic ? compare_tile<kWhole, true>(job, plan, index) : compare_tile<kWhole, false>(job, plan, index);
}

}  // namespace

void CompareKernel::cuda(const Executor& executor, const CompareJob& job) {
  const auto start = [&](auto kernel, int first, int end) {
    if (first < end)
      launch(executor, {ceil_div<unsigned>(end - first, kTilesPerBlock), {kWarp, kTilesPerBlock}}, kernel,
             job, first, end);
  };
  const int whole = job.grid.count() - (job.grid.height % 4 == 0 ? 0 : job.grid.columns());
  start(compare_kernel<true>, 0, whole);
  start(compare_kernel<false>, whole, job.grid.count());
}

}  // namespace keen
