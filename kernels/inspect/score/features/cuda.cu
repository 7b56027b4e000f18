#include "kernels/inspect/score/features/match_jobs.h"
#include "kernels/support/rows.cuh"
#include "kernels/support/stage.cuh"

KEEN_CUDA_ROWS(MapViewJob);
KEEN_CUDA_ROWS(PatchJob);
KEEN_CUDA_ROWS(LayoutMeansJob);
KEEN_CUDA_ROWS(DescribeJob);
KEEN_CUDA_ROWS(NearestJob);
KEEN_CUDA_ROWS(CompareLayoutJob);
KEEN_CUDA_ROWS(ScorePatchJob);
KEEN_CUDA_STAGE(SpreadScoresJob);
