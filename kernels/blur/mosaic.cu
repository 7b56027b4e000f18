#include "kernels/blur/mosaic.h"
#include "kernels/support/rows.cuh"

KEEN_CUDA_ROWS(MosaicJob);
