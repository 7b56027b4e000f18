#include "kernels/blur/box.h"

namespace keen {

void BoxKernel::reference(const BoxJob& job, DeviceArray<uint32_t>& /*scratch*/) {
  const Plane& source = job.source;
  std::vector<uint32_t> columns(source.row_samples());
  for (int y = job.region.y; y < job.region.bottom(); ++y) {
    for (int i = 0; i < source.row_samples(); ++i) {
      columns[i] = 0;
      for (int dy = -job.height / 2; dy <= job.height / 2; ++dy)
        columns[i] += replicated_sample(source, 0, y + dy, i);
    }
    for_each_sample(
        {source, job.target, {job.region.x, y, job.region.width, 1}}, [&](int x, int /*y*/, int channel) {
          uint32_t sum = 0;
          for (int dx = -job.width / 2; dx <= job.width / 2; ++dx) {
            sum += columns[replicate(x + dx, source.width) * source.channels + channel] >> job.dropped_bits();
          }
          return box_mean(sum, job.reciprocal());
        });
  }
}

}  // namespace keen
