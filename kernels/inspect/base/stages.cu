#include "kernels/inspect/base/stages.h"
#include "kernels/support/stage.cuh"

namespace keen {

KEEN_CUDA_STAGE(ClearJob);
KEEN_CUDA_STAGE(ChromaJob);
KEEN_CUDA_STAGE(DemosaicJob);
KEEN_CUDA_STAGE(ColumnGainJob);

}  // namespace keen
