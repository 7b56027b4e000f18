// Small medians: a thread takes a few neighbouring samples down a tile through the networks, as the halves of
// registers.
#include "kernels/median/median.h"
#include "kernels/median/network.h"
#include "kernels/support/patch.cuh"
#include "kernels/support/tile.cuh"

namespace keen {
namespace {

__device__ inline uint32_t smaller(uint32_t a, uint32_t b) { return __vminu2(a, b); }
__device__ inline uint32_t larger(uint32_t a, uint32_t b) { return __vmaxu2(a, b); }

__device__ inline uint2 smaller(uint2 a, uint2 b) { return {smaller(a.x, b.x), smaller(a.y, b.y)}; }
__device__ inline uint2 larger(uint2 a, uint2 b) { return {larger(a.x, b.x), larger(a.y, b.y)}; }

#define KEEN_NETWORK_FUNCTION __device__ __forceinline__
#include "kernels/median/apply_network.h"

template <int kSize>
constexpr int kRowsPerThread = kSize == 3 ? 8 : 16;
/// Two neighbouring samples in a register.
template <class T>
struct Pairs {
  using Value = uint32_t;
  using Word = std::conditional_t<sizeof(T) == 1, uint16_t, uint32_t>;
  static constexpr dim3 threads() { return {64, 2}; }

  __device__ static Value read(const uint8_t* own, int pixels, int channels) {
    const T* samples = reinterpret_cast<const T*>(own) + pixels * channels;
    return samples[1] * 65536U + samples[0];
  }
  __device__ static Word word_of(Value value) { return sizeof(T) == 1 ? __byte_perm(value, 0, 0x20) : value; }
};

/// Four bytes, never unpacked: a 16-bit half is ordered by its high byte, whatever its low one holds.
/// So one word serves the odd samples, and the word a byte before it the even ones.
template <int kChannels>
struct Quads {
  using Value = uint2;
  using Word = uint32_t;
  static constexpr dim3 threads() { return {32, 4}; }

  __device__ static Value read(const uint8_t* own, int pixels, int /*channels*/) {
    const auto word_at = [own](int byte) {
      const auto* words = reinterpret_cast<const uint32_t*>(own + (byte & -4));
      return (byte & 3) == 0 ? words[0] : __funnelshift_r(words[0], words[1], 8 * (byte & 3));
    };
    const uint32_t odd = word_at(pixels * kChannels);
    return {kChannels == 1 ? word_at(pixels - 1) : odd << 8, odd};
  }
  __device__ static Word word_of(Value value) { return __byte_perm(value.x, value.y, 0x7351); }
};

template <class Packing, int kSize>
__global__ void network_kernel(MedianJob job, Tiling tiling) {
  using Value = typename Packing::Value;
  using Word = typename Packing::Word;
  constexpr int kKept = kSize - 1;
  const int at = static_cast<int>(threadIdx.x * sizeof(Word));
  const int top = static_cast<int>(threadIdx.y) * kRowsPerThread<kSize>;
  const uint8_t* row = load_tile(job, tiling) + (top - kSize / 2) * tiling.stride + at;
  ColumnWriter<Word> writer(job, tiling.x() + at, tiling.y(job) + top);
  if (!writer.has_work()) return;

  const auto sort_next_row = [&](Value* sorted) {
    Value wires[kSize];
#pragma unroll
    for (int i = 0; i < kSize; ++i) wires[i] = Packing::read(row, i - kSize / 2, job.source.channels);
    run_network<network::SortRow<kSize>>(wires, sorted);
    row += tiling.stride;
  };
  Value rows[kSize + 1][kSize];
#pragma unroll
  for (int i = 0; i < kKept; ++i) sort_next_row(rows[i]);

  constexpr int kBatch = kSize <= 5 ? kRowsPerThread<kSize> : 2;
#pragma unroll 1
  for (int done = 0; done < kRowsPerThread<kSize>; done += kBatch) {
    Word results[kBatch];
#pragma unroll
    for (int y = 0; y < kBatch; y += 2) {
      sort_next_row(rows[kKept]);
      sort_next_row(rows[kSize]);
      Value shared[kKept * kSize], middle[kSize + 1];
#pragma unroll
      for (int i = 0; i < kKept * kSize; ++i) shared[i] = rows[1 + i / kSize][i % kSize];
      run_network<network::SharedMiddle<kSize>>(shared, middle);
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        results[y + i] = Packing::word_of(median_with_row<kSize>(middle, rows[i * kSize]));
      }
#pragma unroll
      for (int i = 0; i < kKept * kSize; ++i) rows[i / kSize][i % kSize] = rows[2 + i / kSize][i % kSize];
    }
    writer.write(results);
  }
}

/// 3 x 3 of bytes.
template <int kChannels>
__global__ void patch_kernel(MedianJob job) {
  using Packing = Quads<kChannels>;
  if (!Patch<kChannels>::has_work(job)) return;
  const Patch<kChannels> patch(job.source);
  Chunk chunks[kPatchRows];
#pragma unroll
  for (int word = 0; word < 4; ++word) {
    uint2 rows[kPatchRows + 2][3];
#pragma unroll
    for (int line = 0; line < kPatchRows + 2; ++line) {
      uint2 wires[3];
#pragma unroll
      for (int i = 0; i < 3; ++i) wires[i] = Packing::read(patch.line(line) + 4 * word, i - 1, kChannels);
      run_network<network::SortRow<3>>(wires, rows[line]);
    }
#pragma unroll
    for (int y = 0; y < kPatchRows; y += 2) {
      uint2 shared[6], middle[4];
#pragma unroll
      for (int i = 0; i < 6; ++i) shared[i] = rows[y + 1 + i / 3][i % 3];
      run_network<network::SharedMiddle<3>>(shared, middle);
#pragma unroll
      for (int i = 0; i < 2; ++i)
        chunks[y + i].word[word] = Packing::word_of(median_with_row<3>(middle, rows[y + 3 * i]));
    }
  }
#pragma unroll
  for (int row = 0; row < kPatchRows; ++row) Patch<kChannels>::store(job.target, row, chunks[row]);
}

template <class Packing, int kSize>
void run_networks(const Executor& executor, const MedianJob& job) {
  const dim3 threads = Packing::threads();
  const Tiling tiling(job, threads.x * sizeof(typename Packing::Word), threads.y * kRowsPerThread<kSize>,
                      kSize / 2, kSize / 2);
  launch(executor, tiling.grid(job, threads), network_kernel<Packing, kSize>, job, tiling);
}

}  // namespace

void MedianKernel::cuda(const Executor& executor, const MedianJob& job) {
  if (!job.suits_a_network()) {
    if (job.source.bits == 8 || !median_by_ranks_on_gpu(executor, job))
      median_by_histograms_on_gpu(executor, job);
    return;
  }
  with_sample_type(job.source, [&]<class T>(T) {
    with_network_size(job, [&](auto size) {
      constexpr int kSize = decltype(size)::value;
      if (sizeof(T) == 1 && kSize == 3 && suits_patches(job)) {
        if (job.source.channels == 1) return launch(executor, patch_grid(job), patch_kernel<1>, job);
        if (job.source.channels == 4) return launch(executor, patch_grid(job), patch_kernel<4>, job);
      }
      // Larger networks take far longer than their loads, and would not fit in registers twice.
      if constexpr (sizeof(T) == 1 && kSize <= 5) {
        if (job.source.channels == 1) return run_networks<Quads<1>, kSize>(executor, job);
        if (job.source.channels == 4) return run_networks<Quads<4>, kSize>(executor, job);
      }
      run_networks<Pairs<T>, kSize>(executor, job);
    });
  });
}

}  // namespace keen
