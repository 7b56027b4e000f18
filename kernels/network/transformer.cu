#include "kernels/network/chunks.cuh"
#include "kernels/network/transformer_jobs.h"

KEEN_CUDA_CHUNKS(TokenJob);
KEEN_CUDA_CHUNKS(AttentionJob);
