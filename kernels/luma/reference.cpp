#include "kernels/luma/luma.h"

namespace keen {

void LumaKernel::reference(const LumaJob& job) {
  const Plane& levels = job.levels;
  for (int y = -kLevelBorder; y < levels.height + kLevelBorder; ++y) {
    for (int x = -kLevelBorder; x < levels.width + kLevelBorder; ++x) {
      levels.set(x, y, 0,
                 level_of(job.source, job.depth, replicate(x, levels.width), replicate(y, levels.height),
                          job.range->bits));
      job.range->over_white += levels.bounds().contains(x, y) && is_over_white(job, x, y);
    }
  }
}

}  // namespace keen
