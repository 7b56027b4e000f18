#include "kernels/inspect/score/bank/bank.h"

namespace keen {

void MapKernel::reference(std::span<const MapJob> jobs) {
  for (const MapJob& job : jobs) {
    for (int y = 0; y < job.target.height; ++y) {
      for (int x = 0; x < job.target.width; ++x) put(job.target, x, y, job.value(x, y));
    }
  }
}

void DetectKernel::reference(const DetectJob& job) {
  for (const DetectorMap& layer : job.layers) {
    for (int y = 0; y < layer.peaks.height; ++y)
      std::fill_n(layer.peaks.row<int16_t>(y), layer.peaks.width, 0);
    for (int y = 0; y < layer.map.height; ++y) {
      for (int x = 0; x < layer.map.width; ++x) {
        const int column = x >> layer.group_x(), row = y >> layer.group_y();
        put(layer.peaks, column, row,
            std::max(level_at(layer.peaks, column, row), peak_at(layer, job.min_contrast, x, y)));
      }
    }
  }
}

}  // namespace keen
