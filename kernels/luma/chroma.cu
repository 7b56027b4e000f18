#include "kernels/luma/rgbx.h"
#include "kernels/support/rows.cuh"
#include "kernels/support/stage.cuh"

namespace keen {

KEEN_CUDA_STAGE(ChromaJob);
KEEN_CUDA_STAGE(DemosaicJob);
KEEN_CUDA_STAGE(RgbxJob);

}  // namespace keen

KEEN_CUDA_ROWS(ExposureJob);
