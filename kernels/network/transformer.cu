#include "kernels/network/chunks.cuh"
#include "kernels/network/transformer_jobs.h"

KEEN_CUDA_CHUNKS(TokenJob);
KEEN_CUDA_CHUNKS(AttentionJob);

int keen::gpu_chunk_rows(const Executor& executor) {
  const size_t limit = attribute_of(executor, cudaDevAttrMaxSharedMemoryPerBlockOptin);
  return ChunkMemory{16, kHiddenWidth}.size() <= limit ? 16 : 8;
}
