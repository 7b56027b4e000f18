#include "kernels/resample/rgbx_views.h"
#include "kernels/support/stage.cuh"

namespace keen {

KEEN_CUDA_STAGE(HalveRgbxJob);
KEEN_CUDA_STAGE(PatchesJob);

}  // namespace keen
