// 3 x 3 kernels are one pass, and all others a sliding window. Where a window's ring does not fit
// shared memory, they take two kernels with the middle plane between them.
#include "kernels/convolve/sliding.cuh"
#include "kernels/convolve/small_window.cuh"

namespace keen {
namespace {

constexpr int kTaps = 3;

/// The job with its taps padded to three, and small enough to pass quickly.
struct FusedJob : WindowJob {
  explicit FusedJob(const SeparableJob& job)
      : WindowJob(job),
        across_start(job.across.start),
        down_start(job.down.start),
        middle_shift(job.middle_shift),
        finish(job.finish) {
    for (int i = 0; i < job.across.count; ++i)
      across[(kTaps - job.across.count) / 2 + i] = job.across.weights[i];
    for (int i = 0; i < job.down.count; ++i) down[(kTaps - job.down.count) / 2 + i] = job.down.weights[i];
    for (int i = 0; i < kTaps; ++i)
      across_pairs[i / 2] |= static_cast<uint32_t>(across[i] & 0xFFFF) << (i % 2 * 16);
  }

  int across[kTaps] = {}, down[kTaps] = {};
  uint32_t across_pairs[kTaps / 2 + 1] = {};
  int across_start, down_start, middle_shift;
  Finish finish;
};

/// A thread adds each row's middle values straight into the sums of the target rows that they bear on.
template <Layout kLayout>
struct FusedTaps {
  __device__ explicit FusedTaps(const FusedJob& own) : job(own) {}

  template <int kCount, class LineAt>
  __device__ __forceinline__ void add_to(int (&sums)[kCount][kQuad], LineAt line_at) const {
    const int pixel = pixel_bytes<kLayout>(job.source);
#pragma unroll
    for (int line = 0; line < kCount + kTaps - 1; ++line) {
      const uint8_t* own = line_at(line);
      int middle[kQuad] = {job.across_start, job.across_start, job.across_start, job.across_start};
      if constexpr (kLayout == Layout::grey_bytes) {
        GreyWindow<kTaps>(own).add_to(middle, job.across_pairs);
      } else {
#pragma unroll
        for (int i = 0; i < kTaps; ++i) add_tap<kLayout>(middle, own, (i - kTaps / 2) * pixel, job.across[i]);
      }
#pragma unroll
      for (int y = std::max(0, line - kTaps + 1); y <= std::min(line, kCount - 1); ++y) {
#pragma unroll
        for (int i = 0; i < kQuad; ++i)
          sums[y][i] = (y == line ? job.down_start : sums[y][i]) +
                       job.down[line - y] * (middle[i] >> job.middle_shift);
      }
    }
  }

  const FusedJob& job;
};

void run_fused(const Executor& executor, const SeparableJob& job) {
  with_layout(job.source, [&](auto layout) {
    constexpr Layout kLayout = decltype(layout)::value;
    run_small_window<kLayout, FusedTaps<kLayout>>(executor, FusedJob(job));
  });
}

template <class T, bool kAbsolute>
struct SeparableRule {
  using Sample = T;
  static constexpr int kWeightPlanes = 2, kMiddlePlanes = 2;
  static constexpr bool kSignedMiddle = true;

  KEEN_HD int across_count() const { return weights.across.count; }
  KEEN_HD int down_count() const { return weights.down.count; }
  __device__ int across(int tap) const { return weights.across.weights[tap]; }
  __device__ int down(int tap) const { return weights.down.weights[tap]; }
  __device__ int across_start() const { return weights.across.start; }
  __device__ int middle(int sum) const { return sum >> weights.middle_shift; }
  __device__ int finish(int sum) const {
    sum += weights.down.start;
    return ((kAbsolute ? magnitude(sum) : sum) + weights.finish.bias) >> weights.finish.shift;
  }

  SeparableWeights weights;
};

/// `middle` has the region's columns, and the source's rows from `top` on.
template <Layout kLayout>
__global__ void across_kernel(const __grid_constant__ SeparableJob job, WindowJob rows, Tiling tiling,
                              Plane middle) {
  using Word = QuadWord<kLayout>;
  const uint8_t* own = load_tile(rows, tiling) + threadIdx.y * tiling.stride + threadIdx.x * sizeof(Word);
  const int y = thread_y();
  if (y >= middle.height) return;
  int sums[kQuad] = {job.across.start, job.across.start, job.across.start, job.across.start};
  for (int i = 0; i < job.across.count; ++i) {
    add_tap<at_run_time(kLayout)>(sums, own, (i - job.across.count / 2) * job.source.pixel_bytes(),
                                  job.across.weights[i]);
  }
  const auto two = [&](int i) {
    return __byte_perm(sums[i] >> job.middle_shift, sums[i + 1] >> job.middle_shift, 0x5410);
  };
  middle.row<uint2>(y)[thread_x()] = make_uint2(two(0), two(2));
}

constexpr int kDownRows = 8;

template <class Word>
__global__ void down_kernel(const __grid_constant__ SeparableJob job, int first_x, int top, Plane middle) {
  const int y = job.region.y + thread_y() * kDownRows;
  ColumnWriter<Word> writer(job, first_x + thread_x() * sizeof(Word), y);
  if (!writer.has_work()) return;
  int sums[kDownRows][kQuad];
#pragma unroll
  for (int i = 0; i < kDownRows * kQuad; ++i) sums[i / kQuad][i % kQuad] = job.down.start;
  int weights[kDownRows] = {};  // a ring that slides over the taps, so that each row is read once
  for (int line = 0; line < job.down.count + kDownRows - 1; ++line) {
    const uint2 packed =
        __ldg(middle.row<uint2>(replicate(y + line - job.down.count / 2 - top, middle.height)) + thread_x());
    const int values[] = {static_cast<int16_t>(packed.x), static_cast<int>(packed.x) >> 16,
                          static_cast<int16_t>(packed.y), static_cast<int>(packed.y) >> 16};
#pragma unroll
    for (int row = kDownRows - 1; row > 0; --row) weights[row] = weights[row - 1];
    weights[0] = line < job.down.count ? job.down.weights[line] : 0;
#pragma unroll
    for (int i = 0; i < kDownRows * kQuad; ++i)
      sums[i / kQuad][i % kQuad] += weights[i / kQuad] * values[i % kQuad];
  }
  finish_rows(sums, job.finish, job.target.max_value(), writer);
}

void run_in_two(const Executor& executor, const SeparableJob& job, DeviceArray<>& scratch) {
  const Rect needed = intersection(job.region.grown(job.down.count / 2),
                                   {job.region.x, 0, job.region.width, job.source.height});
  const WindowJob rows{job.source, job.target, needed};
  with_layout(job.source, [&](auto layout) {
    constexpr Layout kLayout = decltype(layout)::value;
    using Word = QuadWord<kLayout>;
    constexpr dim3 kThreads{128, 4};
    const Tiling tiling(rows, kThreads.x * sizeof(Word), kThreads.y, job.across.count / 2, 0);
    const Grid grid = tiling.grid(rows, kThreads);
    const int quads = static_cast<int>(grid.blocks.x * kThreads.x);
    const Plane middle = scratch.plane_like(executor, {nullptr, 0, quads * kQuad, needed.height, 1, 16});
    launch(executor, grid, across_kernel<kLayout>, job, rows, tiling, middle);
    launch(executor, grid_over(quads, ceil_div(job.region.height, kDownRows), {kWarp, 8}), down_kernel<Word>,
           job, tiling.first_x, needed.y, middle);
  });
}

}  // namespace

void SeparableKernel::cuda(const Executor& executor, const SeparableJob& job, DeviceArray<>& scratch) {
  if (std::max(job.across.count, job.down.count) <= kTaps) return run_fused(executor, job);
  bool done = false;
  with_sample_type(job.source, [&]<class T>(T) {
    done = job.finish.absolute ? run_sliding(executor, job, SeparableRule<T, true>{job})
                               : run_sliding(executor, job, SeparableRule<T, false>{job});
  });
  if (!done) run_in_two(executor, job, scratch);
}

}  // namespace keen
