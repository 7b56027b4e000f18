// A warp compares one tile, a column to a thread, and keeps each neighbour's last three rows in registers.
#include "kernels/inspect/pitch/compare.h"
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

/// The range of each pixel and the four that touch it, down a column.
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

/// `kFours` says that the height is a multiple of four. With no test between rows, their loads go out
/// together.
template <bool kFours, bool kCubic>
__device__ __forceinline__ void compare_tile(const CompareJob& job, const TilePlan& plan, int index) {
  const Rect tile = job.grid.tile(index);
  const int x = tile.x + static_cast<int>(threadIdx.x);
  if (x >= tile.right()) return;
  ColumnInterpolator<kCubic> a(job.levels, x, tile.y, plan.neighbours[0]),
      b(job.levels, x, tile.y, plan.neighbours[1]);
  ColumnInterpolator<kCubic> c(job.levels, x, tile.y, plan.neighbours[2]),
      d(job.levels, x, tile.y, plan.neighbours[3]);
  ColumnRange ranges(job.levels, x + plan.edge.dx, tile.y + plan.edge.dy);
  for (int top = tile.y; top < tile.bottom(); top += 4) {
    int differences[4], range[4];
#pragma unroll
    for (int i = 0; i < 4 && (kFours || top + i < tile.bottom()); ++i) {
      differences[i] =
          level_at(job.levels, x, top + i) -
          median_of_halves(a.next(job.levels), b.next(job.levels), c.next(job.levels), d.next(job.levels));
      range[i] = ranges.next(job.levels);
    }
#pragma unroll
    for (int i = 0; i < 4 && (kFours || top + i < tile.bottom()); ++i)
      put_compared(job, plan, x, top + i, differences[i], range[i]);
  }
}

/// On rigid material the neighbours often lie near whole pixels, which halves the work of interpolating.
template <bool kFours>
__global__ void __launch_bounds__(kTilesPerBlock* kWarp, 4)
    compare_kernel(CompareJob job, int first, int end) {
  const int index = first + static_cast<int>(blockIdx.x * kTilesPerBlock + threadIdx.y);
  if (index >= end) return;
  const TilePlan plan = job.plans[index];
  bool cubic = !kFours;
#pragma unroll
  for (const Neighbour& n : plan.neighbours) cubic |= is_cubic(n.across) || is_cubic(n.down);
  cubic ? compare_tile<kFours, true>(job, plan, index) : compare_tile<kFours, false>(job, plan, index);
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
