#include "kernels/inspect/bank/bank.h"

namespace keen {

void MapKernel::reference(std::span<const MapJob> jobs) {
  for (const MapJob& job : jobs) {
    for (int y = 0; y < job.target.height; ++y) {
      for (int x = 0; x < job.target.width; ++x) put(job.target, x, y, job.value(x, y));
    }
  }
}

void DetectKernel::reference(const DetectJob& job) {
  for (const Scan& scan : job.scans) {
    for (int y = 0; y < scan.peaks.height; ++y) std::fill_n(scan.peaks.row<int16_t>(y), scan.peaks.width, 0);
    for (int y = 0; y < scan.map.height; ++y) {
      for (int x = 0; x < scan.map.width; ++x) {
        const int column = x >> scan.group_x(), row = y >> scan.group_y();
        put(scan.peaks, column, row,
            std::max(level_at(scan.peaks, column, row), peak_at(scan, job.min_contrast, x, y)));
      }
    }
  }
}

}  // namespace keen
