#include "kernels/inspect/score/bank/bank.h"

namespace keen {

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
