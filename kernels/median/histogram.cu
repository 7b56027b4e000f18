// Large medians: a thread slides its own histogram down a column (Huang, 1979), and for 16 bits finds the low
// byte by two more counts over the window.
#include "kernels/median/median.h"
#include "kernels/support/launch.cuh"

namespace keen {
namespace {

constexpr int kHistogramThreads = 64;

/// A thread's counters. Those of a warp lie side by side, one to a bank.
class Counters {
 public:
  __device__ Counters(uint16_t* block, int bins)
      : own_(block + threadIdx.x % kWarp * 2 + threadIdx.x / kWarp) {
    for (int i = 0; i < bins; ++i) (*this)[i] = 0;
  }
  __device__ uint16_t& operator[](int bin) const { return own_[bin * kHistogramThreads]; }

 private:
  uint16_t* own_;
};

template <class T>
__global__ void histogram_kernel(MedianJob job, int rows_per_thread) {
  constexpr int kLowBits = 8 * (sizeof(T) - 1);
  __shared__ uint16_t high_counts[256 * kHistogramThreads];
  __shared__ uint16_t nibble_counts[16 * kHistogramThreads];
  const Plane& source = job.source;
  const int x = job.region.x + thread_x() / source.channels;
  const int channel = thread_x() % source.channels;
  if (x >= job.region.right()) return;
  const int top = job.region.y + static_cast<int>(blockIdx.y) * rows_per_thread;
  const auto for_each_in_row = [&](int y, auto visit) {
    const T* row = source.row<T>(replicate(y, source.height)) + channel;
#pragma unroll 8
    for (int i = x - job.width / 2; i <= x + job.width / 2; ++i)
      visit(__ldg(row + replicate(i, source.width) * source.channels));
  };

  const Counters counts(high_counts, 256);
  int bin = 0;
  int below = 0;
  const auto add_row = [&](int y, int count) {
    for_each_in_row(y, [&](int value) {
      counts[value >> kLowBits] += count;
      below += value >> kLowBits < bin ? count : 0;
    });
  };
  for (int y = top - job.height / 2; y < top + job.height / 2; ++y) add_row(y, 1);
  for (int y = top; y < std::min(top + rows_per_thread, job.region.bottom()); ++y) {
    add_row(y + job.height / 2, 1);
    while (below > job.rank()) below -= counts[--bin];
    while (below + counts[bin] <= job.rank()) below += counts[bin++];
    int median = bin;
    int rank = job.rank() - below;
    for (int shift = kLowBits - 4; shift >= 0; shift -= 4) {
      const Counters nibbles(nibble_counts, 16);
      median *= 16;
      for (int dy = -job.height / 2; dy <= job.height / 2; ++dy) {
        for_each_in_row(y + dy, [&](int value) {
          if (const auto nibble = static_cast<unsigned>((value >> shift) - median); nibble < 16)
            ++nibbles[nibble];
        });
      }
      while (rank >= nibbles[median % 16]) rank -= nibbles[median++ % 16];
    }
    job.target.row<T>(y)[x * source.channels + channel] = median;
    add_row(y - job.height / 2, -1);
  }
}

}  // namespace

void median_by_histograms_on_gpu(const Executor& executor, const MedianJob& job) {
  with_sample_type(job.source, [&]<class T>(T) {
    const int rows = sizeof(T) == 1 ? std::max(48, job.height) : 16;
    const Grid grid = grid_over(job.region.width * job.source.channels, ceil_div(job.region.height, rows),
                                kHistogramThreads);
    launch(executor, grid, histogram_kernel<T>, job, rows);
  });
}

}  // namespace keen
