// 3 x 3 kernels, by dp2a. Larger ones go to the tensor cores.
#include "kernels/convolve/banded.h"
#include "kernels/convolve/small_window.cuh"

namespace keen {
namespace {

/// 3 x 3 is all memory traffic, so its weights sit in registers and each row is read once.
template <Layout kLayout, bool kScaledRows>
class DenseTaps {
 public:
  __device__ explicit DenseTaps(const DenseJob& job) : pixel_(pixel_bytes<kLayout>(job.source)) {
#pragma unroll
    for (int row = 0; row < 3; ++row) {
#pragma unroll
      for (int i = 0; i < 3; ++i) weights_[row][i] = __ldg(job.weights + 8 * row + 3 + i);
      pairs_[row][0] = __byte_perm(weights_[row][0], weights_[row][1], 0x5410);
      pairs_[row][1] = weights_[row][2] & 0xFFFF;
      shifts_[row] = kScaledRows ? __ldg(job.shifts + row) : 0;
    }
  }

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

}  // namespace

void DenseKernel::cuda(const Executor& executor, const DenseJob& job) {
  if (!job.is_plain_3x3()) return convolve_by_bands(executor, job);
  with_layout(job.source, [&](auto layout) {
    constexpr Layout kLayout = decltype(layout)::value;
    job.scaled_rows ? run_small_window<kLayout, DenseTaps<kLayout, true>>(executor, job)
                    : run_small_window<kLayout, DenseTaps<kLayout, false>>(executor, job);
  });
}

}  // namespace keen
