#include "kernels/recode/recode.h"

namespace keen {

void RecodeKernel::reference(const RecodeJob& job) {
  with_sample_type(job.target, [&]<class T>(T) {
    for (int y = 0; y < job.target.height; ++y) {
      for (int i = 0; i < job.target.row_samples(); ++i) {
        recode_sample(job.step, job.amount, job.target.channels, job.source.row<T>(y), job.target.row<T>(y),
                      i);
      }
    }
  });
}

void AlternateKernel::reference(const AlternateJob& job) {
  for (int y = 0; y < job.plain.height; ++y) {
    for (int x = 0; x < job.plain.width; ++x) job.copy(x, y);
  }
}

}  // namespace keen
