#include "kernels/network/transformer_rows.h"
#include "kernels/support/rows.cuh"

KEEN_CUDA_ROWS(AddJob);
KEEN_CUDA_ROWS(SplitHeadsJob);
KEEN_CUDA_ROWS(SoftmaxJob);
KEEN_CUDA_ROWS(JoinHeadsJob);
KEEN_CUDA_ROWS(GeluJob);
