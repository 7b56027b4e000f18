// A warp compares 32 x 32 pixels, and a thread a patch of them, with one neighbour after another. It keeps
// the sum, the least and the most of them, which give the median of four.
#include "kernels/inspect/score/pitch/compare.h"
#include "kernels/inspect/score/pitch/float_taps.h"
#include "kernels/support/pairs.cuh"

namespace keen {
namespace {

constexpr int kWords = 2, kColumns = 2 * kWords, kRows = 8, kWarpsPerBlock = 4;
constexpr int kThreadsAcross = kMaxTileSide / kColumns;
static_assert(kThreadsAcross * kMaxTileSide / kRows == kWarp);

struct Median {
  Pair sum = 0, minimum = 0x7FFF * kBoth, maximum = 0x8000 * kBoth;

  __device__ void add(Pair half) {
    sum = __vadd2(sum, half), minimum = __vmins2(minimum, half), maximum = __vmaxs2(maximum, half);
  }
  __device__ Pair whole() const { return __vsub2(sum, __vadd2(minimum, maximum)); }
};

/// Row by row. Of an array with two dimensions, nvcc 13.0 would initialise only the first row.
using Medians = Median[kRows * kWords];

/// One instruction takes a sample out of its pair, and lifts it.
template <int kWordsRead>
__device__ inline Lifted lifted_from(const PairRun<kWordsRead>& run, int index) {
  return {static_cast<unsigned>(
      __dp2a_lo(static_cast<int>(run.pairs[index / 2]), Lifted::kOne << index % 2 * 8, int{Lifted::kZero}))};
}

/// Where it is not cubic, a neighbour's last two weights are 0.
template <bool kCubicAcross, bool kCubicDown>
__device__ inline void add_neighbour(const int16_t* own, ptrdiff_t stride, const Neighbour& n,
                                     Medians& medians) {
  const FloatTaps<kCubicAcross ? 4 : 2> across(n.across);
  const FloatTaps<kCubicDown ? 4 : 2> down(n.down);
  const auto weighed = [](const auto& taps, auto at) {
    return taps.sum({at(0) - at(2), at(1), at(2), at(3)});
  };
  const RunReader reader(own + (n.dy - 1) * stride + n.dx - 1);
  constexpr int kMore = kCubicDown ? 3 : 2;
  Lifted rows[(kRows + 3) * kColumns];
#pragma unroll
  for (int y = 0; y < kRows + kMore; ++y) {
    const auto run = reader.at<kColumns + (kCubicAcross ? 3 : 2)>(y * stride);
#pragma unroll
    for (int x = 0; x < kColumns; ++x)
      rows[y * kColumns + x] = Lifted::of(
          weighed(across, [&](int i) { return lifted_from(run, x + std::min(i, kCubicAcross ? 3 : 2)); }));
    if (y < kMore) continue;
    const int top = y - kMore;
    const auto halves = run_of<kWords>(
        [&](int x) { return weighed(down, [&](int i) { return rows[(top + i) * kColumns + x]; }); });
#pragma unroll
    for (int i = 0; i < kWords; ++i) medians[top * kWords + i].add(halves.pairs[i]);
  }
}

__global__ void __launch_bounds__(kWarpsPerBlock* kWarp, 4)
    compare_kernel(const __grid_constant__ CompareJob job) {
  const int lane = static_cast<int>(threadIdx.x);
  const int left = static_cast<int>(blockIdx.x * kWarpsPerBlock + threadIdx.y) * kMaxTileSide +
                   lane % kThreadsAcross * kColumns;
  const int top = static_cast<int>(blockIdx.y) * kMaxTileSide + lane / kThreadsAcross * kRows;
  if (left >= job.grid.width || top >= job.grid.height) return;
  const TilePlan& plan = job.plans[job.grid.index_at(left, top)];
  const ptrdiff_t stride = job.levels.stride / 2;
  const int16_t* own = job.levels.row<int16_t>(top) + left;
  Medians medians;
  Neighbour next = plan.neighbours[0];
#pragma unroll 1
  for (int i = 1; i <= kNeighbours; ++i) {
    const Neighbour n = next;
    next = plan.neighbours[i % kNeighbours];
    if (is_cubic(n.across)) {
      is_cubic(n.down) ? add_neighbour<true, true>(own, stride, n, medians)
                       : add_neighbour<true, false>(own, stride, n, medians);
    } else {
      is_cubic(n.down) ? add_neighbour<false, true>(own, stride, n, medians)
                       : add_neighbour<false, false>(own, stride, n, medians);
    }
  }

  const TilePlan gains = plan;
  const RunReader levels(own), edge(own + gains.edge.dy * stride + gains.edge.dx - 1);
  PairRun<kWords> residuals[kRows], differences[kRows];
#pragma unroll
  for (int y = 0; y < kRows; ++y) {
    const auto pixels = levels.at<kColumns>(y * stride);
    const auto around = [&](int dy) { return edge.at<kColumns + 2>((y + dy) * stride); };
    const auto above = around(-1), middle = around(0), below = around(1);
#pragma unroll
    for (int i = 0; i < kWords; ++i) {
      const auto centre = [&](const auto& row) { return straddling(row.pairs[i], row.pairs[i + 1]); };
      const auto of_five = [&](auto pick) {
        return pick(pick(pick(middle.pairs[i], middle.pairs[i + 1]), centre(middle)),
                    pick(centre(above), centre(below)));
      };
      const Pair range = __vsub2(of_five([](Pair a, Pair b) { return __vmaxs2(a, b); }),
                                 of_five([](Pair a, Pair b) { return __vmins2(a, b); }));
      const Pair difference = __vsub2(pixels.pairs[i], medians[y * kWords + i].whole());
      const Compared low = compared(gains, job.noise_range, low_of(difference), low_of(range)),
                     high = compared(gains, job.noise_range, high_of(difference), high_of(range));
      residuals[y].pairs[i] = pair_of(low.residual, high.residual);
      differences[y].pairs[i] = pair_of(low.difference, high.difference);
    }
  }
#pragma unroll
  for (int y = 0; y < kRows; ++y)
    put_run(job.residual, left, top + y, residuals[y]),
        put_run(job.difference, left, top + y, differences[y]);
}

}  // namespace

void CompareKernel::cuda(const Executor& executor, const CompareJob& job) {
  const dim3 blocks(ceil_div(job.grid.width, kWarpsPerBlock * kMaxTileSide),
                    ceil_div(job.grid.height, kMaxTileSide));
  launch(executor, {blocks, {kWarp, kWarpsPerBlock}}, compare_kernel, job);
}

}  // namespace keen
