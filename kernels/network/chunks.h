// Runs several layers, and the work on each row between them, on a chunk of rows that stays in a core's cache
// or a block's shared memory.
//
// A job has a `count()` of tasks, the `scratch_bytes()` that one needs, and a `run(machine, task, scratch)`
// that all back ends share. A machine has `apply(layer, input, output)`, `each_row(count, body)`, and the
// `Team` that works on one row; and likewise `each_small_row` and `SmallTeam`, for rows of 64.
#pragma once

#include "kernels/network/layer.h"
#include "kernels/network/row_values.h"

namespace keen {

/// Cuts rows into chunks.
struct Chunks {
  /// On the host they have up to `max_size` rows, and keep all threads busy. On a GPU they suit its tensor
  /// cores.
  static Chunks of(const Executor& executor, int rows, int max_size);

  int rows, size;

  KEEN_HD int count() const { return ceil_div(rows, size); }
  KEEN_HD int rows_in(int chunk) const { return std::min(size, rows - chunk * size); }
};

/// A chunk's floats, and the bytes that they become with two scales for each row, in a task's scratch memory.
/// Rows are padded so that they lie in different banks.
struct ChunkMemory {
  int rows, width, byte_width = 0;

  KEEN_HD Matrix<float> floats(uint8_t* scratch) const {
    return {reinterpret_cast<float*>(scratch), float_stride()};
  }
  KEEN_HD LayerInput input(uint8_t* scratch, int used_rows) const {
    uint8_t* bytes = scratch + sizeof(float) * rows * float_stride();
    return {{bytes, byte_stride()}, reinterpret_cast<RowScale*>(bytes + rows * byte_stride()), used_rows};
  }
  size_t size() const {
    return rows * (sizeof(float) * float_stride() + byte_stride() + 2 * sizeof(RowScale));
  }

 private:
  /// On the host, aligned rows matter more.
  KEEN_HD int float_stride() const { return width + (rows > 16 ? 16 : 4); }
  KEEN_HD int byte_stride() const { return byte_width | kLayerTile; }
};

struct HostMachine {
  using Team = Alone;
  using SmallTeam = Alone;

  SimdLevel level;

  void apply(const Layer& layer, const LayerInput& input, Matrix<float> output) const {
    level == SimdLevel::none ? LayerKernel::reference(layer, input, output)
                             : LayerKernel::simd(level, layer, input, output);
  }
  void apply_narrow(const Layer& layer, const LayerInput& input, Matrix<float> output,
                    Matrix<float> /*room*/) const {
    apply(layer, input, output);
  }
  static void each_row(int count, auto body) {
    for (int row = 0; row < count; ++row) body(row);
  }
  static void each_small_row(int count, auto body) { each_row(count, body); }
};

/// This thread's own, until the next call.
uint8_t* chunk_scratch(size_t size);

template <class Job>
struct ChunkKernel {
  static void run_tasks(const Job& job, SimdLevel level, int begin, int end) {
    uint8_t* scratch = chunk_scratch(job.scratch_bytes());
    for (int task = begin; task < end; ++task) job.run(HostMachine{level}, task, scratch);
  }
  static void reference(const Job& job) { run_tasks(job, SimdLevel::none, 0, job.count()); }
  static void simd(const Executor& executor, const Job& job);
  static void cuda(const Executor& executor, const Job& job);
};

template <class Job>
void run_chunks(const Executor& executor, const Job& job) {
  dispatch<ChunkKernel<Job>>(executor, job);
}

/// Instantiate a job's fast paths, after chunks.inc.h and after chunks.cuh.
#define KEEN_SIMD_CHUNKS(Job) \
  template void keen::ChunkKernel<keen::Job>::simd(const keen::Executor&, const keen::Job&)
#define KEEN_CUDA_CHUNKS(Job) \
  template void keen::ChunkKernel<keen::Job>::cuda(const keen::Executor&, const keen::Job&)

}  // namespace keen
