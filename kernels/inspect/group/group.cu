// Grouping on the GPU: cells are linked by a lock-free union-find, and summed into their roots by atomics
// that commute, so the result does not depend on the order of threads. Only suspect cells are looked into,
// and a clean frame has none. While they are few, waiting for loads is the whole cost, so each gets a warp.
#include <cub/device/device_merge_sort.cuh>

#include "kernels/inspect/group/cells.h"
#include "kernels/support/team.cuh"

namespace keen {
namespace {

constexpr int kThreads = 256;

/// The kernels that go through the suspects have this many blocks, whatever their number.
constexpr int kSuspectBlocks = 264;
constexpr int kFewSuspects = 4 * kSuspectBlocks * kThreads / kWarp;

constexpr int kEarly = sizeof FirstResults::components / sizeof(Component),
              kEarlyCells = sizeof FirstResults::cells / sizeof(HotCell);

struct Cells {
  int* suspects;
  Component* found;
  int* parents;  ///< -1 where a cell is not hot
};

/// The layers are first copied to shared memory, so that the loads of their peaks can go out together.
__global__ void score_kernel(const __grid_constant__ GroupJob job, Cells cells) {
  struct Peaks {
    const int16_t* first;
    int stride, spread_x, spread_y, base;
    float gain;
  };
  __shared__ Peaks layers[kMaxLayers];
  if (const auto i = static_cast<int>(threadIdx.y * kWarp + threadIdx.x); i < job.layer_count) {
    const ScoreLayer& layer = job.layers[i];
    layers[i] = {layer.values.row<int16_t>(0),
                 static_cast<int>(layer.values.stride / 2),
                 layer.spread_x,
                 layer.spread_y,
                 layer.scale.base,
                 layer.scale.gain};
  }
  __syncthreads();
  const int column = thread_x(), row = thread_y(), columns = job.cells.columns();
  if (row == 0 && column < job.residual.channels) job.summary->min_sharp[column] = min_sharp_of(job, column);
  int score = 0;
  if (column < columns && row < job.cells.rows()) {
    int key = 0;
#pragma unroll 6
    for (int i = 0; i < job.layer_count; ++i) {
      const Peaks& layer = layers[i];
      const int peak =
          __ldg(layer.first + (row >> layer.spread_y) * layer.stride + (column >> layer.spread_x));
      key = std::max(key, ScoreScale{layer.base, layer.gain}.score(peak) << kLayerBits | i);
    }
    const int index = row * columns + column;
    job.keys[index] = key;
    if (has_judged_rows(job, row)) score = score_in(key);
    cells.parents[index] = -1;
    if (score >= weak_score(job)) cells.suspects[atomicAdd(&job.summary->suspects, 1)] = index;
  }
  score = max_of_lanes(score);
  if (threadIdx.x == 0 && score > __ldcg(&job.summary->top_score)) atomicMax(&job.summary->top_score, score);
}

/// Calls `body(team, index)`.
template <class Team, class Body>
__device__ inline void for_each_suspect(const GroupJob& job, const Cells& cells, Body body) {
  const int count = job.has_defects(job.summary->top_score) ? job.summary->suspects : 0;
  for (int i = thread_x() / Team::step(); i < count; i += kSuspectBlocks * kThreads / Team::step())
    body(Team(), cells.suspects[i]);
}

template <class Body>
__device__ inline void share_out_suspects(const GroupJob& job, const Cells& cells, Body body) {
  if (job.summary->suspects <= kFewSuspects) return for_each_suspect<Group<kWarp>>(job, cells, body);
  for_each_suspect<Alone>(job, cells, body);
}

__global__ void __launch_bounds__(kThreads, 2)
    gather_kernel(const __grid_constant__ GroupJob job, Cells cells) {
  share_out_suspects(job, cells, [&]<class Team>(Team, int index) {
    const Component found = CellJudge<Team>(job, index).gather();
    if (!is_hot(found) || Team::first() != 0) return;
    cells.parents[index] = index;
    cells.found[index] = found;
    atomicAdd(&job.summary->hot_cells, 1);
  });
}

/// Halves the path on the way. A parent is only ever lowered, so other threads' links stay valid.
__device__ int root_of(int* parents, int index) {
  while (true) {
    const int parent = __ldcg(parents + index);
    if (parent == index) return index;
    const int grandparent = __ldcg(parents + parent);
    if (grandparent != parent) atomicMin(parents + index, grandparent);
    index = grandparent;
  }
}

__device__ void unite(int* parents, int one, int other) {
  while (true) {
    one = root_of(parents, one);
    other = root_of(parents, other);
    const int high = std::max(one, other);
    if (one == other || atomicCAS(parents + high, high, std::min(one, other)) == high) return;
  }
}

__global__ void link_kernel(const __grid_constant__ GroupJob job, Cells cells) {
  if (is_swamped(job.cells, job.summary->hot_cells)) return;
  share_out_suspects(job, cells, [&]<class Team>(Team, int index) {
    if (cells.parents[index] < 0) return;
    const auto hot = [&](int other) { return other < index && cells.parents[other] >= 0; };
    for_each_linked<Team>(job, cells.found, index, hot,
                          [&](int other) { unite(cells.parents, index, other); });
  });
}

__device__ void absorb_atomically(Extent& whole, const Extent& part) {
  if (part.area == 0) return;
  atomicMin(&whole.left, part.left);
  atomicMin(&whole.top, part.top);
  atomicMax(&whole.right, part.right);
  atomicMax(&whole.bottom, part.bottom);
  atomicAdd(&whole.area, part.area);
}

__global__ void absorb_kernel(const __grid_constant__ GroupJob job, Cells cells) {
  for_each_suspect<Alone>(job, cells, [&](Alone, int index) {
    if (cells.parents[index] < 0 || cells.parents[index] == index) return;
    const Component part = cells.found[index];
    Component& whole = cells.found[root_of(cells.parents, index)];
    absorb_atomically(whole.sharp, part.sharp);
    absorb_atomically(whole.faint, part.faint);
    atomicMax(&whole.peak, part.peak);
  });
}

__global__ void list_kernel(const __grid_constant__ GroupJob job, Cells cells, Component* list,
                            HotCell* cell_list) {
  for_each_suspect<Alone>(job, cells, [&](Alone, int index) {
    if (cells.parents[index] < 0) return;
    const int root = root_of(cells.parents, index);
    const Component whole = cells.found[root];
    if (whole.peak == 0) return;
    cell_list[atomicAdd(&job.summary->listed_cells, 1)] = hot_cell(job, cells.found, index, whole.peak);
    if (root == index) list[atomicAdd(&job.summary->components, 1)] = whole;
  });
}

constexpr int kEarlyPatches = std::extent_v<decltype(FirstResults::patches)>;

__device__ void copy_patch(const Plane& plane, const Rect& box, EarlyPatch& patch) {
  constexpr int kSide = EarlyPatch::kSide;
  const int left = std::max(box.x + (box.width - kSide) / 2, 0),
            top = std::max(box.y + (box.height - kSide) / 2, 0);
  const Rect place{left, top, std::min(int{kSide}, plane.width - left),
                   std::min(int{kSide}, plane.height - top)};
  if (threadIdx.x == 0) patch.place = place;
  for (int i = static_cast<int>(threadIdx.x); i < kSide * kSide; i += static_cast<int>(blockDim.x)) {
    const int x = i % kSide, y = i / kSide;
    if (x < place.width && y < place.height) patch.levels[y][x] = plane.row<int16_t>(top + y)[left + x];
  }
}

/// Each block but the first copies a patch.
__global__ void first_results_kernel(const FrameSummary* summary, const Component* list,
                                     const HotCell* cell_list, Plane grown_on, FirstResults* first_results) {
  if (const int index = static_cast<int>(blockIdx.x) - 1; index >= 0) {
    if (index >= summary->components) return;
    const Extent extent = extent_of(list[index]);
    return copy_patch(grown_on, extent.box(), first_results->patches[index]);
  }
  for (size_t i = threadIdx.x; i < sizeof *summary / sizeof(int); i += blockDim.x)
    reinterpret_cast<int*>(&first_results->summary)[i] = reinterpret_cast<const int*>(summary)[i];
  const int i = thread_x();
  if (i < summary->components && i < kEarly) first_results->components[i] = list[i];
  if (i < summary->listed_cells) first_results->cells[i] = cell_list[i];
}

void sort_on_device(const Executor& executor, Component* list, int count, DeviceArray<>& scratch) {
  const gpu::ContextScope scope(*executor.device());
  size_t bytes = 0;
  const auto sort = [&](void* storage) {
    gpu::check(cub::DeviceMergeSort::SortKeys(storage, bytes, list, count, Stronger(), cuda_stream(executor)),
               "sorting defects");
  };
  sort(nullptr);
  sort(scratch.resize(executor, bytes + 1));
}

}  // namespace

void GroupKernel::cuda(const Executor& executor, const GroupJob& job, GroupScratch& scratch,
                       Findings& findings) {
  findings.patched = job.grown_on;
  const int cell_count = job.cells.count();
  const Cells cells{scratch.suspects.resize(executor, cell_count), scratch.cells.resize(executor, cell_count),
                    scratch.parents.resize(executor, cell_count)};
  auto* list = scratch.list.resize(executor, cell_count);
  auto* cell_list = scratch.cell_list.resize(executor, cell_count);
  launch(executor, grid_over(job.cells.columns(), job.cells.rows(), {kWarp, kThreads / kWarp}), score_kernel,
         job, cells);
  const Grid over_suspects{kSuspectBlocks, kThreads};
  for (const auto kernel : {gather_kernel, link_kernel, absorb_kernel})
    launch(executor, over_suspects, kernel, job, cells);
  launch(executor, over_suspects, list_kernel, job, cells, list, cell_list);
  launch(executor, {1 + kEarlyPatches, kEarlyCells}, first_results_kernel, job.summary, list, cell_list,
         job.grown_on, scratch.first_results.resize(executor, 1));
  scratch.first_results.download(executor, 1);
}

void GroupKernel::collect(const Executor& executor, int max_components, GroupScratch& scratch,
                          Findings& findings) {
  executor.wait();
  const FirstResults& first_results = scratch.first_results.on_host()[0];
  findings.summary = first_results.summary;
  Component* list = scratch.list.data();
  const int found = findings.summary.components;
  const int kept = std::min(found, max_components);
  findings.components.resize(kept);
  findings.patches = std::span(first_results.patches).first(std::min(found, kEarlyPatches));
  if (kept < found) sort_on_device(executor, list, found, scratch.sort);
  if (kept < found || kept > kEarly) {
    executor.download({findings.components.data(), list, kept * sizeof(Component)});
  } else {
    std::copy_n(first_results.components, kept, findings.components.begin());
  }
  std::sort(findings.components.begin(), findings.components.end(), Stronger());

  const size_t cells = findings.summary.listed_cells;
  findings.cells.resize(cells);
  if (cells > kEarlyCells) {
    executor.download({findings.cells.data(), scratch.cell_list.data(), cells * sizeof(HotCell)});
  } else {
    std::copy_n(first_results.cells, cells, findings.cells.begin());
  }
}

}  // namespace keen
