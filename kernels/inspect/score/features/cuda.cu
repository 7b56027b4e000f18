#include "kernels/inspect/score/features/layouts.h"
#include "kernels/inspect/score/features/match_jobs.h"
#include "kernels/network/chunks.cuh"
#include "kernels/support/rows.cuh"
#include "kernels/support/stage.cuh"

KEEN_CUDA_ROWS(MapViewJob);
KEEN_CUDA_ROWS(PatchJob);
KEEN_CUDA_ROWS(LayoutMeansJob);
KEEN_CUDA_CHUNKS(DescribeJob);
KEEN_CUDA_CHUNKS(NearestJob);
KEEN_CUDA_ROWS(CompareLayoutJob);
KEEN_CUDA_ROWS(NearestLayoutJob);
KEEN_CUDA_STAGE(ScorePatchJob);
KEEN_CUDA_STAGE(SpreadScoresJob);
