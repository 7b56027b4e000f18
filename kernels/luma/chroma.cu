#include "kernels/luma/chroma.h"
#include "kernels/support/stage.cuh"

namespace keen {

KEEN_CUDA_STAGE(ChromaJob);
KEEN_CUDA_STAGE(DemosaicJob);

}  // namespace keen
