// The maps are small and many, so one launch serves all that are ready: its blocks are numbered through them.
#include "kernels/inspect/bank/bank.h"
#include "kernels/support/launch.cuh"

namespace keen {
namespace {

constexpr int kBlockWidth = 64, kBlockHeight = 4;
constexpr int kMostPlanes = 48;

/// Which blocks work on which plane.
class BlockShares {
 public:
  void add(int width, int height) {
    columns_[count_] = ceil_div(width, kBlockWidth);
    ends_[count_] = blocks() + columns_[count_] * ceil_div(height, kBlockHeight);
    ++count_;
  }
  Grid grid() const { return {static_cast<unsigned>(blocks()), {kBlockWidth, kBlockHeight}}; }

  /// The plane of this thread, and its place there.
  __device__ int find(int& x, int& y) const {
    int plane = 0, block = static_cast<int>(blockIdx.x);
    while (block >= ends_[plane]) ++plane;
    if (plane > 0) block -= ends_[plane - 1];
    x = block % columns_[plane] * kBlockWidth + static_cast<int>(threadIdx.x);
    y = block / columns_[plane] * kBlockHeight + static_cast<int>(threadIdx.y);
    return plane;
  }

 private:
  int blocks() const { return count_ > 0 ? ends_[count_ - 1] : 0; }

  int count_ = 0;
  int ends_[kMostPlanes] = {}, columns_[kMostPlanes] = {};
};

struct MapJobs {
  MapJob of[MapKernel::kMostJobs];
};

__global__ void map_kernel(const __grid_constant__ MapJobs jobs, const __grid_constant__ BlockShares shares) {
  int x = 0, y = 0;
  const MapJob job = jobs.of[shares.find(x, y)];
  if (job.target.bounds().contains(x, y)) put(job.target, x, y, job.value(x, y));
}

/// A thread takes one column of a cell.
__global__ void detect_kernel(const Scan* __restrict__ scans, int min_contrast,
                              const __grid_constant__ BlockShares shares) {
  int x = 0, row = 0;
  const Scan& scan = scans[shares.find(x, row)];
  if (row >= scan.peaks.height) return;
  const int top = row << scan.group_y(), bottom = std::min((row + 1) << scan.group_y(), scan.map.height);
  int peak = 0;
  for (int y = top; x < scan.map.width && y < bottom; ++y)
    peak = std::max(peak, peak_at(scan, min_contrast, x, y));
  const int group = 1 << scan.group_x();
  for (int distance = 1; distance < group; distance *= 2)
    peak = std::max(peak, __shfl_xor_sync(kWholeWarp, peak, distance));
  if (x < scan.map.width && x % group == 0) put(scan.peaks, x / group, row, peak);
}

}  // namespace

void MapKernel::cuda(const Executor& executor, std::span<const MapJob> jobs) {
  MapJobs table;
  BlockShares shares;
  std::copy(jobs.begin(), jobs.end(), table.of);
  for (const MapJob& job : jobs) shares.add(job.target.width, job.target.height);
  if (!jobs.empty()) launch(executor, shares.grid(), map_kernel, table, shares);
}

void DetectKernel::cuda(const Executor& executor, const DetectJob& job) {
  BlockShares shares;
  for (const Scan& scan : job.on_host) shares.add(scan.map.width, scan.peaks.height);
  launch(executor, shares.grid(), detect_kernel, job.scans, job.min_contrast, shares);
}

}  // namespace keen
