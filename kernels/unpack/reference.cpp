#include "kernels/unpack/unpack.h"

namespace keen {

void UnpackKernel::reference(const UnpackJob& job) {
  for (int y = 0; y < job.target.height; ++y) {
    for (int x = 0; x < job.target.width; ++x) job.target.set(x, y, 0, job.sample(x, y));
  }
}

}  // namespace keen
