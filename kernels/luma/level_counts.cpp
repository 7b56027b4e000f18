#include "kernels/luma/level_counts.h"

#include <mutex>

#include "common/histogram.h"

namespace keen {

void LevelCountKernel::reference(const LevelCountJob& job) {
  std::ranges::copy(histogram_of(job.levels), job.counts);
}

/// Vectors do not help with counting, but threads do.
void LevelCountKernel::simd(const Executor& executor, const LevelCountJob& job) {
  const Plane& levels = job.levels;
  std::mutex adding;
  executor.workers->split(levels.height, rows_worth_a_thread(levels.row_bytes()), [&](int begin, int end) {
    const std::vector<int> part = histogram_of(levels.crop({0, begin, levels.width, end - begin}));
    const std::lock_guard lock(adding);
    std::transform(part.begin(), part.end(), job.counts, job.counts, std::plus());
  });
}

}  // namespace keen
