#include "kernels/diffuse/paths.h"

namespace keen {

void PathKernel::reference(const PathLevelJob& job) {
  for (int row = 0; row < job.rows(); ++row) {
    for (int column = 0; column < job.columns(); ++column) job.run(column, row);
  }
}

void PathKernel::reference(const PathMatchJob& job) {
  for (int row = 0; row < job.level.block_rows(); ++row) {
    for (int column = 0; column < job.level.block_columns(); ++column) {
      for (int frame = 0; frame < job.frames.count; ++frame)
        job.result(column, row, frame) = job.match(BlockSums<Alone>(), column, row, frame);
    }
  }
}

void PathKernel::reference(const PathAverageJob& job) {
  for (int y = 0; y < job.level.height; ++y) {
    for (int x = 0; x < job.level.width; ++x) job.run<1, 1>(x, y);
  }
}

}  // namespace keen
