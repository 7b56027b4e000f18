#include "kernels/follow/ferns.h"

namespace keen {

FernReading::FernReading(const FernShapes& shapes, const uint16_t* levels, ptrdiff_t stride) {
  int sums[kFernWindow + 1][kFernWindow + 1] = {}, squares = 0;
  for (int y = 0; y < kFernWindow; ++y) {
    for (int x = 0, row = 0; x < kFernWindow; ++x) {
      const int grey = fern_grey(levels[y * stride + x]);
      sums[y + 1][x + 1] = sums[y][x + 1] + (row += grey);
      squares += grey * grey;
    }
  }
  spread = fern_spread(sums[kFernWindow][kFernWindow], squares);
  for (int fern = 0; fern < kFerns; ++fern)
    leaves[fern] = leaf_of(shapes, fern, [&](int x, int y) { return sums[y][x]; });
}

void FernKernel::reference(const FernJob& job) {
  for (int i = 0; i < job.views.count; ++i) {
    const FrameView& view = job.views.views[i];
    const ptrdiff_t stride = view.across.count, columns = fern_cells(view.across);
    uint32_t* cells = job.cells + job.first_cell[i];
    std::fill_n(cells, columns * fern_cells(view.down), 0);
    for (int y = 0; y < fern_windows(view.down); ++y) {
      for (int x = 0; x < fern_windows(view.across); ++x) {
        const FernReading window(job.shapes, job.views.levels + view.offset + y * stride + x, stride);
        if (window.spread < job.min_spread) continue;
        int votes = 0;
        for (const int leaf : window.leaves) votes += job.votes[leaf];
        uint32_t& best = cells[y / kFernCell * columns + x / kFernCell];
        best = std::max(best, fern_key(votes, x, y));
      }
    }
  }
}

}  // namespace keen
