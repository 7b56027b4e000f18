#include "kernels/inspect/score/texture/whiten.h"
#include "kernels/support/stage.cuh"

namespace keen {

template <>
struct Share<WhitenJob> {
  static constexpr int kWords = 2, kColumns = 2 * kWords, kRows = 4;

  __device__ static void make(const WhitenJob& job, int left, int top) {
    PairRun<kWords + 2> flat[kRows + 2 * kWhiteningRadius];
    Pair maximum = 0, minimum = 0;
#pragma unroll
    for (int y = 0; y < kRows + 2 * kWhiteningRadius; ++y) {
      const int16_t* row = job.flat.row<int16_t>(top + y - kWhiteningRadius) + left;
      const auto middle = aligned_run_at<kWords>(row);
      flat[y] = {{aligned_run_at<1>(row - 2).pairs[0], middle.pairs[0], middle.pairs[1],
                  aligned_run_at<1>(row + kColumns).pairs[0]}};
#pragma unroll
      for (const Pair pair : flat[y].pairs)
        maximum = __vmaxs2(maximum, pair), minimum = __vmins2(minimum, pair);
    }
    int gain = kQ15One + 1;
#pragma unroll
    for (const int tap : job.filter.taps) gain += 2 * magnitude(tap);
    const int largest =
        std::max(std::max(low_of(maximum), high_of(maximum)), -std::min(low_of(minimum), high_of(minimum)));
    // Sums seldom come near saturating, and take half as long without it.
    if (int64_t{largest} * gain >> 15 > INT16_MAX - 2 * kWhiteningPairs) {
#pragma unroll 1
      for (int i = 0; i < kColumns * kRows; ++i) {
        if (job.target.bounds().contains(left + i % kColumns, top + i / kColumns))
          job.at(left + i % kColumns, top + i / kColumns);
      }
      return;
    }
#pragma unroll
    for (int y = 0; y < kRows; ++y) {
      put_run(job.target, left, top + y, run_of<kWords>([&](int x) {
                const auto at = [&](int dx, int dy) {
                  return flat[y + kWhiteningRadius + dy][x + kWhiteningRadius + dx];
                };
                int predicted = 0;
#pragma unroll
                for (int i = 0; i < kWhiteningPairs; ++i)
                  predicted +=
                      scale(at(pair_dx(i), pair_dy(i)) + at(-pair_dx(i), -pair_dy(i)), job.filter.taps[i]);
                return job.finished(at(0, 0) - predicted, left + x, top + y);
              }));
    }
  }
};

KEEN_CUDA_STAGE(WhitenJob);

}  // namespace keen
