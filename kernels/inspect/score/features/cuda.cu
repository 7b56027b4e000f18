#include "kernels/inspect/score/features/layouts.h"
#include "kernels/inspect/score/features/match_jobs.h"
#include "kernels/network/chunks.cuh"
#include "kernels/support/rows.cuh"
#include "kernels/support/stage.cuh"

namespace keen {

/// There are few, and each is a long chain.
template <class Job>
struct OneSample {
  static constexpr int kColumns = 1, kRows = 1;

  __device__ static void make(const Job& job, int x, int y) { job.at(x, y); }
};
template <>
struct Share<ScorePatchJob> : OneSample<ScorePatchJob> {};
template <>
struct Share<SpreadScoresJob> : OneSample<SpreadScoresJob> {};

}  // namespace keen

KEEN_CUDA_ROWS(MapViewJob);
KEEN_CUDA_ROWS(PatchJob);
KEEN_CUDA_ROWS(LayoutMeansJob);
KEEN_CUDA_CHUNKS(DescribeJob);
KEEN_CUDA_CHUNKS(NearestJob);
KEEN_CUDA_ROWS(CompareLayoutJob);
KEEN_CUDA_ROWS(NearestLayoutJob);
KEEN_CUDA_ROWS(ChooseVariantJob);
KEEN_CUDA_STAGE(ScorePatchJob);
KEEN_CUDA_STAGE(SpreadScoresJob);
