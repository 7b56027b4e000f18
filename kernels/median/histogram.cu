// Large medians of bytes: a thread slides a histogram down a column. Deep samples come here only in windows
// too large for a tile of ranks; their low byte is found by two more counts over the window.
#include "kernels/median/thread_histogram.cuh"

namespace keen {
namespace {

constexpr int kHistogramThreads = 64;
/// Blocks at the frame's edges are slower, and with a second wave the others need not wait for them.
constexpr int kWaves = 2;

/// One channel of a window's rows. `kStep` is the number of channels, or 0 where the border must be minded.
template <class T, int kStep>
struct WindowRows {
  __device__ auto row(int y) const {
    const T* samples = source.row<T>(replicate(y, source.height)) + channel + left * kStep;
    asm("" : "+l"(samples));  // or each sample's address is worked out in full
    return [=, *this](int i) -> uint32_t {
      return __ldg(samples + (kStep != 0 ? i * kStep : replicate(left + i, source.width) * source.channels));
    };
  }
  __device__ auto high_bytes(int y) const {
    return [samples = row(y)](int i) { return samples(i) >> 8 * (sizeof(T) - 1); };
  }

  const Plane& source;
  int left, channel;
};

/// The whole value of a deep sample whose high byte has been found.
template <class Rows>
__device__ int with_low_byte(const MedianJob& job, const Rows& rows, int y, RankedBin found) {
  __shared__ uint16_t nibble_counts[16 * kHistogramThreads];
  uint16_t* own = nibble_counts + threadIdx.x % kWarp * 2 + threadIdx.x / kWarp;  // a bank each
  auto [median, rank] = found;
  for (int shift = 4; shift >= 0; shift -= 4) {
    for (int i = 0; i < 16; ++i) own[i * kHistogramThreads] = 0;
    median *= 16;
    for (int dy = -job.height / 2; dy <= job.height / 2; ++dy) {
      const auto row = rows.row(y + dy);
#pragma unroll 8
      for (int i = 0; i < job.width; ++i) {
        if (const uint32_t nibble = (row(i) >> shift) - median; nibble < 16)
          ++own[nibble * kHistogramThreads];
      }
    }
    while (rank >= own[median % 16 * kHistogramThreads]) rank -= own[median++ % 16 * kHistogramThreads];
  }
  return median;
}

template <class T, class Count, int kChannels>
__global__ void __launch_bounds__(kHistogramThreads, 12)
    histogram_kernel(const __grid_constant__ MedianJob job, int rows_per_thread) {
  using Histogram = ThreadHistogram<Count, 256, kHistogramThreads>;
  __shared__ uint32_t counts[Histogram::kBlockWords];
  const int channels = job.source.channels;
  const int x = job.region.x + thread_x() / channels, channel = thread_x() % channels,
            left = x - job.width / 2;
  const bool inside = __all_sync(kWholeWarp, left >= 0 && left + job.width <= job.source.width);
  if (x >= job.region.right()) return;
  const int top = job.region.y + static_cast<int>(blockIdx.y) * rows_per_thread, radius = job.height / 2;
  const int bottom = min(top + rows_per_thread, job.region.bottom());
  Histogram histogram(counts);
  const auto slide_down = [&](const auto& rows) {
    for (int y = top - radius; y <= top + radius; ++y)
      histogram.template exchange<false>(job.width, rows.high_bytes(y), nullptr);
    for (int y = top;; ++y) {
      RankedBin found = histogram.find(job.rank());
      if constexpr (sizeof(T) > 1) found.bin = with_low_byte(job, rows, y, found);
      job.target.row<T>(y)[x * channels + channel] = found.bin;
      if (y + 1 == bottom) return;
      histogram.template exchange<true>(job.width, rows.high_bytes(y + 1 + radius),
                                        rows.high_bytes(y - radius));
    }
  };
  if (kChannels != 0 && inside) return slide_down(WindowRows<T, kChannels>{job.source, left, channel});
  slide_down(WindowRows<T, 0>{job.source, left, channel});
}

template <class Count>
auto byte_kernel_for(int channels) {
  return channels == 1   ? histogram_kernel<uint8_t, Count, 1>
         : channels == 2 ? histogram_kernel<uint8_t, Count, 2>
         : channels == 3 ? histogram_kernel<uint8_t, Count, 3>
                         : histogram_kernel<uint8_t, Count, 4>;
}

}  // namespace

void median_by_histograms_on_gpu(const Executor& executor, const MedianJob& job) {
  const int channels = job.source.channels;
  auto kernel = histogram_kernel<uint16_t, uint16_t, 0>;
  if (job.source.bits == 8)
    with_count_type(job, [&]<class Count>(Count) { kernel = byte_kernel_for<Count>(channels); });
  // A thread starts by counting a whole window, so columns are cut only as often as fills the GPU.
  Grid grid = grid_over(job.region.width * channels, 1, kHistogramThreads);
  const int cuts = std::max(1U, kWaves * resident_blocks(executor, grid, kernel) / grid.blocks.x);
  const int rows = ceil_div(job.region.height, cuts);
  grid.blocks.y = ceil_div(job.region.height, rows);
  launch(executor, grid, kernel, job, rows);
}

}  // namespace keen
