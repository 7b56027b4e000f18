// The search is a long chain of small steps, so a few blocks take it all, while other frames' kernels fill
// the GPU. Files of this name are compiled without fused multiply-adds, so that they round as the host does.
#include "kernels/inspect/locate/part/search.h"
#include "kernels/support/launch.cuh"

namespace keen {
namespace {

using align::kSumParts;

/// Named here, so that functions which are out of line know it for shared memory.
__shared__ struct {
  align::WarpedPoints warped;
  /// Padded, so that a warp's parts lie in all banks.
  float lanes[align::kStepSums][kPointLanes + kSumParts];
  float sums[align::kStepSums];
  unsigned long long bests[kPointLanes / kWarp];
} block;

/// A thread for each lane. A point stays with one thread, so what was seen of it needs no barrier.
class BlockTeam {
 public:
  /// With no branch between them, the loads of several points are in flight at once.
  template <class Body>
  __device__ static void each(int count, Body body) {
    constexpr int kAtOnce = 4;
    int first = 0;
    for (; first + kAtOnce * kPointLanes <= count; first += kAtOnce * kPointLanes) {
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) body(first + i * kPointLanes + lane());
    }
#pragma unroll 1
    for (int i = first + lane(); i < count; i += kPointLanes) body(i);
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
  __device__ static align::Sums<kCount> sum(int count, Term term) {
    align::Sums<kCount> sums{};
    each(count, [&](int i) {
      const align::Sums<kCount> terms = term(i);
#pragma unroll
      for (size_t j = 0; j < kCount; ++j) sums[j] += terms[j];
    });
#pragma unroll
    for (size_t j = 0; j < kCount; ++j) block.lanes[j][lane()] = sums[j];
    __syncthreads();
    const int figure = lane() / kSumParts;
    float part = 0;
    if (figure < int{kCount}) {
#pragma unroll
      for (int first = 0; first < kPointLanes; first += kSumParts)
        part += block.lanes[figure][first + lane() % kSumParts];
    }
    part = sum_of_lanes<kSumParts>(part);
    if (figure < int{kCount}) block.sums[figure] = part;
    __syncthreads();
#pragma unroll
    for (size_t j = 0; j < kCount; ++j) sums[j] = block.sums[j];
    return sums;
  }

  /// Floats that are not negative have the order of their bits. The quantile is built from its highest bit
  /// down, by counting the values under each guess.
  template <class Value>
  __device__ static float quantile(int count, float share, Value value) {
    constexpr int kEach = kMaxGridPoints / kPointLanes;
    unsigned bits[kEach];
#pragma unroll
    for (int i = 0; i < kEach; ++i)
      bits[i] = i * kPointLanes < count ? __float_as_uint(value(i * kPointLanes + lane()) + 0.0F) : ~0U;
    const auto count_under = [&](unsigned limit) {
      int under = 0;
#pragma unroll
      for (const unsigned own : bits) under += __syncthreads_count(own < limit);
      return under;
    };
    constexpr unsigned kSign = 1U << 31;
    const int known = count_under(kSign), rank = align::rank_of(share, known);
    unsigned found = 0;
    for (unsigned bit = kSign / 2; bit > 0; bit /= 2) found += count_under(found + bit) <= rank ? bit : 0;
    return known > 0 ? __uint_as_float(found) : -1;
  }

  template <class Score>
  __device__ static int best(int count, Score score) {
    const auto ordered = [](float value) {
      const unsigned bits = __float_as_uint(value + 0.0F);
      return static_cast<unsigned long long>(bits >> 31 != 0 ? ~bits : bits | 1U << 31) << 32;
    };
    // The lower half counts down from a place before the first.
    unsigned long long best = ordered(align::kNoScore) | ~0U;
    each(count, [&](int i) { best = std::max(best, ordered(score(i)) | ~static_cast<unsigned>(i + 1)); });
    block.bests[lane() / kWarp] = max_of_lanes(best);
    __syncthreads();
    for (const unsigned long long other : block.bests) best = std::max(best, other);
    __syncthreads();
    return static_cast<int>(~static_cast<unsigned>(best)) - 1;
  }

  /// A pose stays with one thread too.
  __device__ static void score_poses(const Octave& octave, float* scores) {
    for (int pose = lane(); pose < octave.poses.count(); pose += kPointLanes)
      scores[pose] = align::WholePose(octave, pose).score();
  }

  __device__ static bool leads() { return lane() == 0; }
  __device__ static align::WarpedPoints& memory() { return block.warped; }

 private:
  __device__ static int lane() { return static_cast<int>(threadIdx.x); }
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

__global__ void __launch_bounds__(kPointLanes) start_kernel(const __grid_constant__ AlignJob job) {
  BlockTeam team;
  align::PartSearch(team, job).start(static_cast<int>(blockIdx.x));
}

__global__ void __launch_bounds__(kPointLanes) search_kernel(const __grid_constant__ AlignJob job) {
  BlockTeam team;
  align::PartSearch(team, job).run();
}

}  // namespace

void AlignKernel::cuda(const Executor& executor, const AlignJob& job) {
  const Octave& coarsest = job.levels[job.count - 1];
  launch(executor, grid_over(coarsest.poses.count() * align::kWindowRuns, 1, 2 * kWarp), score_poses_kernel,
         coarsest, job.scores);
  launch(executor, {static_cast<unsigned>(job.start_count()), kPointLanes}, start_kernel, job);
  launch(executor, {1, kPointLanes}, search_kernel, job);
}

}  // namespace keen
