#include "kernels/luma/luma.h"

namespace keen {

void LumaKernel::reference(const LumaJob& job) {
  const Plane& levels = job.levels;
  for (int y = -kLevelBorder; y < levels.height + kLevelBorder; ++y) {
    for (int x = -kLevelBorder; x < levels.width + kLevelBorder; ++x) {
      uint32_t bits = 0;
      levels.set(
          x, y, 0,
          level_of(job.source, job.depth, replicate(x, levels.width), replicate(y, levels.height), bits));
      job.range->bits |= bits;
      job.range->over_white += levels.bounds().contains(x, y) && bits >> job.depth != 0;
    }
  }
}

}  // namespace keen
