// Most boxes are a sliding window. The largest take three kernels, none of whose work grows much with the
// box. The first sums bands of rows, so that a thread of the second can start a column's running sum anywhere
// from a few of those. The third takes a row's prefix sums in shared memory, and a box is the difference of
// two.
#include <cub/block/block_scan.cuh>

#include "kernels/blur/box.h"
#include "kernels/convolve/sliding.cuh"

namespace keen {
namespace {

/// Running sums are quicker than a sliding window for a box with more bytes than this. No smaller box drops
/// bits.
constexpr int kMaxSlidingBytes = 25000;

template <class T>
struct BoxRule {
  using Sample = T;
  static constexpr int kWeightPlanes = 1, kMiddlePlanes = sizeof(T) + 1;
  static constexpr bool kSignedMiddle = false;

  KEEN_HD int across_count() const { return width; }
  KEEN_HD int down_count() const { return height; }
  __device__ static int across(int /*tap*/) { return 1; }
  __device__ static int down(int /*tap*/) { return 1; }
  __device__ static int across_start() { return 0; }
  __device__ static int middle(int sum) { return sum; }
  __device__ int finish(int sum) const { return box_mean(sum, reciprocal); }

  int width, height;
  uint32_t reciprocal;
};

constexpr int kBand = 32;
constexpr int kScanThreads = 256;
constexpr int kScanItems = 9;  // odd, so that threads' runs start in different banks
constexpr int kScanLength = kScanThreads * kScanItems;

/// Rows of 32-bit sums, for the source's samples from `first` on.
struct SumRows {
  uint32_t* data;
  int first, length;

  __device__ uint32_t* row(int y) const { return data + static_cast<size_t>(y) * length; }
};

/// Bands count from the top of the first window.
template <class T>
__device__ inline uint32_t sample_below_top(const BoxJob& job, int index, int line) {
  return __ldg(job.source.row<T>(replicate(job.region.y - job.height / 2 + line, job.source.height)) + index);
}

template <class T>
__global__ void band_kernel(BoxJob job, SumRows bands) {
  if (thread_x() >= bands.length) return;
  uint32_t sum = 0;
#pragma unroll
  for (int i = 0; i < kBand; ++i)
    sum += sample_below_top<T>(job, bands.first + thread_x(), thread_y() * kBand + i);
  bands.row(thread_y())[thread_x()] = sum;
}

template <class T>
__global__ void column_kernel(BoxJob job, SumRows bands, SumRows columns) {
  if (thread_x() >= columns.length) return;
  const int index = columns.first + thread_x();
  const int top = thread_y() * kBand;
  // The nearest whole number of bands, corrected row by row.
  const int whole = (job.height + kBand / 2) / kBand;
  uint32_t sum = 0;
#pragma unroll 4
  for (int i = 0; i < whole; ++i) sum += bands.row(thread_y() + i)[thread_x()];
#pragma unroll 4
  for (int i = whole * kBand; i < job.height; ++i) sum += sample_below_top<T>(job, index, top + i);
#pragma unroll 4
  for (int i = job.height; i < whole * kBand; ++i) sum -= sample_below_top<T>(job, index, top + i);
  const int dropped = job.dropped_bits();
#pragma unroll 16
  for (int y = top; y < top + kBand; ++y) {
    if (y < job.region.height) columns.row(y)[thread_x()] = sum >> dropped;
    sum += sample_below_top<T>(job, index, y + job.height) - sample_below_top<T>(job, index, y);
  }
}

/// A block makes `outputs` pixels of one channel of one row.
template <class T>
__global__ void row_kernel(BoxJob job, SumRows columns, int outputs, uint32_t reciprocal) {
  using Scan = cub::BlockScan<uint32_t, kScanThreads>;
  __shared__ typename Scan::TempStorage storage;
  __shared__ uint32_t prefix[kScanLength];
  const int channels = job.source.channels;
  const int channel = static_cast<int>(blockIdx.x) % channels;
  const int y = static_cast<int>(blockIdx.x) / channels;
  const int left = job.region.x + static_cast<int>(blockIdx.y) * outputs;
  const int count = std::min(outputs, job.region.right() - left);
  const uint32_t* in = columns.row(y) + channel - columns.first;
#pragma unroll
  for (int item = 0; item < kScanItems; ++item) {
    const int i = item * kScanThreads + static_cast<int>(threadIdx.x);
    prefix[i] = i < count + job.width - 1
                    ? __ldg(in + replicate(left - job.width / 2 + i, job.source.width) * channels)
                    : 0;
  }
  __syncthreads();
  uint32_t* own = prefix + threadIdx.x * kScanItems;
  uint32_t before[kScanItems];
  uint32_t total = 0;
#pragma unroll
  for (int i = 0; i < kScanItems; ++i) {
    before[i] = total;
    total += own[i];
  }
  uint32_t through = 0;
  Scan(storage).InclusiveSum(total, through);
#pragma unroll
  for (int i = 0; i < kScanItems; ++i) own[i] = through - total + before[i];
  __syncthreads();
  T* out = job.target.row<T>(job.region.y + y) + left * channels + channel;
  for (int i = static_cast<int>(threadIdx.x); i < count; i += kScanThreads) {
    out[i * channels] = box_mean(prefix[i + job.width] - prefix[i], reciprocal);
  }
}

void run_running_sums(const Executor& executor, const BoxJob& job, DeviceArray<uint32_t>& scratch) {
  const int channels = job.source.channels;
  const Rect radius = intersection(job.region.grown(job.width / 2), job.source.bounds());
  const int length = radius.width * channels;
  const int strips = ceil_div(job.region.height, kBand);
  const int band_count = strips + job.height / kBand + 1;
  auto* memory = scratch.resize(executor, static_cast<size_t>(length) * (band_count + job.region.height));
  const SumRows bands{memory, radius.x * channels, length};
  const SumRows columns{memory + static_cast<size_t>(length) * band_count, bands.first, length};
  const int pieces = ceil_div(job.region.width, kScanLength - job.width);
  with_sample_type(job.source, [&]<class T>(T) {
    if (job.height >= kBand / 2)
      launch(executor, grid_over(length, band_count, 128), band_kernel<T>, job, bands);
    launch(executor, grid_over(length, strips, 128), column_kernel<T>, job, bands, columns);
    launch(executor, {dim3(job.region.height * channels, pieces), kScanThreads}, row_kernel<T>, job, columns,
           ceil_div(job.region.width, pieces), job.reciprocal());
  });
}

}  // namespace

void BoxKernel::cuda(const Executor& executor, const BoxJob& job, DeviceArray<uint32_t>& scratch) {
  const int side = std::max(job.width, job.height);
  with_sample_type(job.source, [&]<class T>(T) {
    if (side * side * job.source.pixel_bytes() > kMaxSlidingBytes ||
        !run_sliding(executor, job, BoxRule<T>{job.width, job.height, job.reciprocal()}))
      run_running_sums(executor, job, scratch);
  });
}

}  // namespace keen
