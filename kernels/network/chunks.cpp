#include "kernels/network/chunks.h"

namespace keen {

Chunks Chunks::of(const Executor& executor, int rows, int max_size) {
  if (executor.on_gpu()) return {rows, 16};
  return {rows, ceil_div(rows, round_up(ceil_div(rows, max_size), executor.workers->count()))};
}

uint8_t* chunk_scratch(size_t size) {
  thread_local AlignedBytes bytes;
  return bytes.reserve(size);
}

}  // namespace keen
