#include "kernels/inspect/base/shrink.h"
#include "kernels/inspect/base/stages.h"
#include "kernels/support/stage.cuh"

KEEN_CUDA_STAGE(ClearJob);
KEEN_CUDA_STAGE(ColumnGainJob);
KEEN_CUDA_STAGE(ResizeJob);
