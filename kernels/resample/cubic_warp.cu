#include "kernels/resample/cubic_warp.h"
#include "kernels/support/stage.cuh"

namespace keen {

constexpr int kWarpSide = 64, kWarpBands = 4, kWarpRows = kWarpSide / kWarpBands;
/// Holds the source of a block at any angle, with steps 3% too long. Larger ones are read in place.
constexpr int kWarpTile = 104;

/// A block has a thread for each 256th of a pixel. They first make a table of the weights, and fetch their
/// source: its rows cross the cache's lines, which makes each load from there cost several.
template <bool kWithWeights>
__global__ void __launch_bounds__(256) warp_kernel(const __grid_constant__ WarpJob job) {
  __shared__ uint2 table[256];
  __shared__ int2 row_starts[kWarpSide];
  __shared__ Pair tile[kWarpTile][kWarpTile / 2];
  const WarpMap map = *job.map;
  const auto own = static_cast<int>(threadIdx.y * kWarpSide + threadIdx.x);
  const int block_x = static_cast<int>(blockIdx.x) * kWarpSide,
            block_y = static_cast<int>(blockIdx.y) * kWarpSide;
  const std::array<int, 4> weights = WarpJob::weights_at(own);
  table[own] = make_uint2(pair_of(weights[0], weights[1]), pair_of(weights[2], weights[3]));
  if (own < kWarpSide)
    row_starts[own] =
        make_int2(WarpMap::along(block_y + own, map.down_x), WarpMap::along(block_y + own, map.down_y));
  // The first and the last sample that the block reads, one way.
  const auto span = [&](int origin, int across, int down) {
    const int a = WarpMap::along(block_x, across), b = WarpMap::along(block_x + kWarpSide - 1, across),
              c = WarpMap::along(block_y, down), d = WarpMap::along(block_y + kWarpSide - 1, down);
    return make_int2(((origin + std::min(a, b) + std::min(c, d)) >> 8) - 1,
                     ((origin + std::max(a, b) + std::max(c, d)) >> 8) + 2);
  };
  const int2 columns = span(map.left, map.across_x, map.down_x),
             rows = span(map.top, map.across_y, map.down_y);
  if (std::max(columns.y - columns.x + 1, rows.y - rows.x) >= kWarpTile || job.replicates) {
    for (int y = thread_y() * kWarpRows; y < std::min((thread_y() + 1) * kWarpRows, job.target.height); ++y) {
      if (thread_x() < job.target.width) job.at(thread_x(), y);
    }
    return;
  }
  if (const int x = (columns.x & ~1) + 2 * static_cast<int>(threadIdx.x); x <= columns.y) {
    const int column = clamped(x, -kLevelBorder, job.source.width + 1) & ~1;
#pragma unroll 6
    for (int y = rows.x + static_cast<int>(threadIdx.y); y <= rows.y; y += kWarpBands)
      tile[y - rows.x][threadIdx.x] =
          aligned_run_at<1>(job.source.row<int16_t>(clamped(y, -kLevelBorder, job.source.height + 1)) +
                            column)
              .pairs[0];
  }
  __syncthreads();

  const int x = thread_x(), top = thread_y() * kWarpRows;
  const int count = x < job.target.width ? std::min(int{kWarpRows}, job.target.height - top) : 0;
  const int first_u = map.left + WarpMap::along(x, map.across_x),
            first_v = map.top + WarpMap::along(x, map.across_y);
  const int corner = (rows.x + 1) * kWarpTile + (columns.x & ~1) + 1;
  const auto weight_stride = static_cast<int>(job.weights.stride / 2);
  uint8_t *out = job.target.row(top) + 2 * x, *weight_out = job.target_weights.row(top) + 2 * x;
#pragma unroll 4
  for (int i = 0; i < count; ++i, out += job.target.stride, weight_out += job.target_weights.stride) {
    const int2 start = row_starts[threadIdx.y * kWarpRows + i];
    const int u = first_u + start.x, v = first_v + start.y, nearest_x = (u + 128) >> 8,
              nearest_y = (v + 128) >> 8;
    const bool inside = static_cast<unsigned>(nearest_x) < static_cast<unsigned>(job.source.width) &&
                        static_cast<unsigned>(nearest_y) < static_cast<unsigned>(job.source.height);
    const int16_t* samples =
        reinterpret_cast<const int16_t*>(tile) + ((v >> 8) * kWarpTile + (u >> 8) - corner);
    const auto weighed = [](uint2 by, auto value) {
      return scale(value(0), low_of(by.x)) + scale(value(1), high_of(by.x)) + scale(value(2), low_of(by.y)) +
             scale(value(3), high_of(by.y));
    };
    const uint2 across = table[u & 255];
    const int level = weighed(table[v & 255], [&](int row) {
      return weighed(across, [&](int column) { return samples[row * kWarpTile + column]; });
    });
    *reinterpret_cast<int16_t*>(out) = static_cast<int16_t>(job.finished(inside ? level : 0, map.gain));
    if (kWithWeights)
      *reinterpret_cast<int16_t*>(weight_out) =
          inside ? __ldg(job.weights.row<int16_t>(0) + (nearest_y * weight_stride + nearest_x)) : int16_t{0};
  }
}

template <>
void start_stage(const Executor& executor, const WarpJob& job) {
  launch(executor,
         grid_over(job.target.width, ceil_div(job.target.height, kWarpRows), {kWarpSide, kWarpBands}),
         job.target_weights.data ? warp_kernel<true> : warp_kernel<false>, job);
}

KEEN_CUDA_STAGE(WarpJob);

}  // namespace keen
