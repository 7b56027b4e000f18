// The search is a long chain of small steps, so a few blocks take it all, while other frames' kernels fill
// the GPU. It is compiled without fused multiply-adds, so that it rounds as the host does.
#include "kernels/inspect/locate/part/search.h"
#include "kernels/inspect/locate/part/wide_search.h"
#include "kernels/support/rows.cuh"

namespace keen {
namespace {

using align::kSumParts;

/// Named here, so that functions which are out of line know it for shared memory.
__shared__ struct {
  align::WarpedPoints warped;
  /// Padded, so that a warp's parts lie in all banks.
  float lanes[align::kStepSums][kPointLanes + kSumParts];
  float sums[align::kStepSums];
} block;

/// A thread for each lane. A point stays with one thread, so what was seen of it needs no barrier.
struct BlockTeam : Block<kPointLanes> {
  /// With no branch between them, the loads of several points are in flight at once.
  template <class Body>
  __device__ static void each(int count, Body body) {
    constexpr int kAtOnce = 4;
    int start = 0;
    for (; start + kAtOnce * kPointLanes <= count; start += kAtOnce * kPointLanes) {
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) body(start + i * kPointLanes + first());
    }
#pragma unroll 1
    for (int i = start + first(); i < count; i += kPointLanes) body(i);
  }

  template <bool kCubic, class PlaceOf, class Take>
  __device__ static void read(int count, const Plane& plane, PlaceOf place_of, Take take) {
    const ReadOnly<int16_t> samples{plane.row<int16_t>(0)};
    const auto stride = static_cast<int>(plane.stride / 2);
    each(count, [&](int i) {
      const align::Place place = place_of(i);
      take(i, align::value_between<kCubic>(
                  place, [&](int dx, int dy) { return samples[place.sample + dy * stride + dx]; }));
    });
  }

  template <size_t kCount, class Term>
  __device__ static align::Sums<kCount> sum_in_order(int count, Term term) {
    align::Sums<kCount> sums{};
    each(count, [&](int i) {
      const align::Sums<kCount> terms = term(i);
#pragma unroll
      for (size_t j = 0; j < kCount; ++j) sums[j] += terms[j];
    });
#pragma unroll
    for (size_t j = 0; j < kCount; ++j) block.lanes[j][first()] = sums[j];
    __syncthreads();
    const int figure = first() / kSumParts;
    float part = 0;
    if (figure < int{kCount}) {
#pragma unroll
      for (int start = 0; start < kPointLanes; start += kSumParts)
        part += block.lanes[figure][start + first() % kSumParts];
    }
    part = sum_of_lanes<kSumParts>(part);
    if (figure < int{kCount}) block.sums[figure] = part;
    __syncthreads();
#pragma unroll
    for (size_t j = 0; j < kCount; ++j) sums[j] = block.sums[j];
    return sums;
  }

  /// A pose stays with one thread too.
  __device__ static void score_poses(const Octave& octave, float* scores) {
    for (int pose = first(); pose < octave.poses.count(); pose += kPointLanes)
      scores[pose] = align::WholePose(octave, pose).score();
  }

  __device__ static align::WarpedPoints& memory() { return block.warped; }
};

__global__ void score_poses_kernel(const __grid_constant__ Octave octave, float* scores) {
  const int index = thread_x() / align::kWindowRuns, count = octave.poses.count();
  const align::WholePose pose(octave, std::min(index, count - 1));
  const align::Sums<6> own = pose.sum_run(thread_x() % align::kWindowRuns);
  const float score = pose.score([&](int run) {
    align::Sums<6> sums;
#pragma unroll
    for (size_t j = 0; j < sums.size(); ++j)
      sums[j] = __shfl_sync(kWholeWarp, own[j], run, align::kWindowRuns);
    return sums;
  });
  if (index < count && thread_x() % align::kWindowRuns == 0) scores[index] = score;
}

template <class Search>
__global__ void __launch_bounds__(kPointLanes) start_kernel(const __grid_constant__ AlignJob job) {
  BlockTeam team;
  Search(team, job).start(static_cast<int>(blockIdx.x));
}

template <class Search>
__global__ void __launch_bounds__(kPointLanes) search_kernel(const __grid_constant__ AlignJob job) {
  BlockTeam team;
  Search(team, job).run();
}

__global__ void __launch_bounds__(kPointLanes) review_kernel(const __grid_constant__ AlignJob job) {
  BlockTeam team;
  align::WideSearch<BlockTeam>(team, job).review();
}

template <class Search>
void start_and_run(const Executor& executor, const AlignJob& job) {
  launch(executor, {static_cast<unsigned>(job.start_count()), kPointLanes}, start_kernel<Search>, job);
  launch(executor, {1, kPointLanes}, search_kernel<Search>, job);
}

}  // namespace

void AlignKernel::cuda(const Executor& executor, const AlignJob& job) {
  const Octave& coarsest = job.octaves[job.count - 1];
  launch(executor, grid_over(coarsest.poses.count() * align::kWindowRuns, 1, 2 * kWarp), score_poses_kernel,
         coarsest, job.scores);
  start_and_run<align::PartSearch<BlockTeam>>(executor, job);
}

void WideKernel::cuda(const Executor& executor, const AlignJob& job, WideStep step) {
  if (step == WideStep::follow_up) return start_and_run<align::WideSearch<BlockTeam>>(executor, job);
  launch(executor, {1, kPointLanes}, review_kernel, job);
}

}  // namespace keen

KEEN_CUDA_ROWS(MatchDiscsJob);
