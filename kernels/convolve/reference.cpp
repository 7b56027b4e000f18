#include "kernels/convolve/convolve.h"

namespace keen {

void DenseKernel::reference(const DenseJob& job) {
  for_each_sample(job, [&](int x, int y, int channel) {
    int sum = 0;
    for (int row = 0; row < job.layers * job.height; ++row) {
      int row_sum = 0;
      for (int i = 0; i < job.width; ++i) {
        row_sum += job.row(row)[i] * replicated_sample(job.source, x + i - job.width / 2,
                                                       y + row % job.height - job.height / 2, channel);
      }
      sum += shifted_by(row_sum, job.shifts[row]);
    }
    const int level = job.finish.unclamped(sum);
    return std::clamp(job.division.scale != 0 ? job.division(level) : level, 0, job.target.max_value());
  });
}

void SeparableKernel::reference(const SeparableJob& job, DeviceArray<>& /*scratch*/) {
  const Image middle(job.source.width, job.source.height, job.source.channels, 16);
  const Rect needed = intersection(job.region.grown(job.down.count / 2),
                                   {job.region.x, 0, job.region.width, job.source.height});
  for_each_sample({job.source, middle.plane(), needed},
                  [&](int x, int y, int channel) { return middle_sample(job, x, y, channel); });
  for_each_sample(job, [&](int x, int y, int channel) {
    int sum = job.down.start;
    for (int i = 0; i < job.down.count; ++i) {
      sum += job.down.weights[i] *
             static_cast<int16_t>(replicated_sample(middle.plane(), x, y + i - job.down.count / 2, channel));
    }
    return job.finish(sum, job.target.max_value());
  });
}

}  // namespace keen
