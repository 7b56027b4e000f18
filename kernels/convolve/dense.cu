// 3 x 3 kernels, by dp2a. Larger ones go to the tensor cores.
#include "kernels/convolve/banded.h"
#include "kernels/convolve/taps.cuh"
#include "kernels/support/patch.cuh"

namespace keen {
namespace {

constexpr int kRows = 8;
using Sums = int[kRows][kQuad];

/// 3 x 3 is all memory traffic, so its weights sit in registers and each row is read once.
template <Layout kLayout, bool kScaledRows>
class TinyKernel {
 public:
  __device__ explicit TinyKernel(const DenseJob& job) : pixel_(pixel_bytes<kLayout>(job.source)) {
#pragma unroll
    for (int row = 0; row < 3; ++row) {
#pragma unroll
      for (int i = 0; i < 3; ++i) weights_[row][i] = __ldg(job.weights + 8 * row + 3 + i);
      pairs_[row][0] = __byte_perm(weights_[row][0], weights_[row][1], 0x5410);
      pairs_[row][1] = weights_[row][2] & 0xFFFF;
      shifts_[row] = kScaledRows ? __ldg(job.shifts + row) : 0;
    }
  }

  /// `line_at(i)` is the thread's own samples, from the row above its first.
  template <int kCount, class LineAt>
  __device__ __forceinline__ void add_to(int (&sums)[kCount][kQuad], LineAt line_at) const {
#pragma unroll
    for (int line = 0; line < kCount + 2; ++line) {
      const uint8_t* own = line_at(line);
#pragma unroll
      for (int y = std::max(0, line - 2); y <= std::min(line, kCount - 1); ++y) {
        int part[kQuad] = {};
        int(&into)[kQuad] = kScaledRows ? part : sums[y];
        if constexpr (kLayout == Layout::grey_bytes) {
          GreyWindow<3>(own).add_to(into, pairs_[line - y]);
        } else {
#pragma unroll
          for (int i = 0; i < 3; ++i) add_tap<kLayout>(into, own, (i - 1) * pixel_, weights_[line - y][i]);
        }
#pragma unroll
        for (int i = 0; i < kQuad; ++i) sums[y][i] += part[i] >> shifts_[line - y];
      }
    }
  }

 private:
  int pixel_, weights_[3][3], shifts_[3];
  uint32_t pairs_[3][2];
};

template <Layout kLayout, bool kScaledRows>
__global__ void tiny_kernel(DenseJob job, Tiling tiling) {
  const TinyKernel<kLayout, kScaledRows> kernel(job);
  QuadColumn<kLayout, kRows> column(job, tiling);
  if (!column.writer.has_work()) return;
  Sums sums = {};
  kernel.add_to(sums, [&](int line) { return column.top_row + line * tiling.stride; });
  finish_rows(sums, job.finish, job.target.max_value(), column.writer);
}

template <Layout kLayout, bool kScaledRows>
__global__ void tiny_patch_kernel(DenseJob job) {
  using Word = QuadWord<kLayout>;
  using Source = Patch<kLayout == Layout::grey_bytes ? 1 : kLayout == Layout::deep_grey ? 2 : 4>;
  constexpr int kParts = sizeof(Word) / 4;
  if (!Source::has_work(job)) return;
  const Source patch(job.source);
  const TinyKernel<kLayout, kScaledRows> kernel(job);
  Chunk chunks[kPatchRows];
#pragma unroll
  for (int first = 0; first < 4; first += kParts) {
    int sums[kPatchRows][kQuad] = {};
    kernel.add_to(sums, [&](int line) { return patch.line(line) + 4 * first; });
    Word words[kPatchRows];
    finish_words(sums, job.finish, job.target.max_value(), words);
#pragma unroll
    for (int i = 0; i < kPatchRows * kParts; ++i)
      chunks[i / kParts].word[first + i % kParts] =
          static_cast<uint32_t>(words[i / kParts] >> (i % kParts * 32));
  }
#pragma unroll
  for (int row = 0; row < kPatchRows; ++row) Source::store(job.target, row, chunks[row]);
}

}  // namespace

void DenseKernel::cuda(const Executor& executor, const DenseJob& job) {
  if (!job.is_plain_3x3()) return convolve_by_bands(executor, job);
  with_layout(job.source, [&](auto layout) {
    constexpr Layout kLayout = decltype(layout)::value;
    if constexpr (kLayout != Layout::other_bytes && kLayout != Layout::deep) {
      const auto kernel =
          job.scaled_rows ? tiny_patch_kernel<kLayout, true> : tiny_patch_kernel<kLayout, false>;
      if (suits_patches(job)) return launch(executor, patch_grid(job), kernel, job);
    }
    using Column = QuadColumn<kLayout, kRows>;
    const Tiling tiling = Column::tiling_for(job, 1, 1);
    launch(executor, tiling.grid(job, Column::threads()),
           job.scaled_rows ? tiny_kernel<kLayout, true> : tiny_kernel<kLayout, false>, job, tiling);
  });
}

}  // namespace keen
