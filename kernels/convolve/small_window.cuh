// Runs a 3 x 3 kernel: on patches where the frame suits those, and otherwise on tiles. `Taps` are made
// from the job. Their `add_to(sums, line_at)` takes the thread's own samples, from the row above its first.
#pragma once

#include "kernels/convolve/taps.cuh"
#include "kernels/support/patch.cuh"

namespace keen {

inline constexpr int kRowsOfATileThread = 8;

template <Layout kLayout, class Taps, class Job>
__global__ void small_tile_kernel(const __grid_constant__ Job job, Tiling tiling) {
  const Taps taps(job);
  QuadColumn<kLayout, kRowsOfATileThread> column(job, tiling);
  if (!column.writer.has_work()) return;
  int sums[kRowsOfATileThread][kQuad] = {};
  taps.add_to(sums, [&](int line) { return column.top_row + line * tiling.stride; });
  finish_rows(sums, job.finish, job.target.max_value(), column.writer);
}

template <Layout kLayout, class Taps, class Job>
__global__ void small_patch_kernel(const __grid_constant__ Job job) {
  using Word = QuadWord<kLayout>;
  using Source = Patch<kLayout == Layout::grey_bytes ? 1 : kLayout == Layout::deep_grey ? 2 : 4>;
  constexpr int kParts = sizeof(Word) / 4;
  if (!Source::has_work(job)) return;
  const Source patch(job.source);
  const Taps taps(job);
  Chunk chunks[kPatchRows];
#pragma unroll
  for (int first = 0; first < 4; first += kParts) {
    int sums[kPatchRows][kQuad] = {};
    taps.add_to(sums, [&](int line) { return patch.line(line) + 4 * first; });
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

template <Layout kLayout, class Taps, class Job>
void run_small_window(const Executor& executor, const Job& job) {
  if constexpr (kLayout != Layout::other_bytes && kLayout != Layout::deep) {
    if (suits_patches(job))
      return launch(executor, patch_grid(job), small_patch_kernel<kLayout, Taps, Job>, job);
  }
  using Column = QuadColumn<kLayout, kRowsOfATileThread>;
  const Tiling tiling = Column::tiling_for(job, 1, 1);
  launch(executor, tiling.grid(job, Column::threads()), small_tile_kernel<kLayout, Taps, Job>, job, tiling);
}

}  // namespace keen
