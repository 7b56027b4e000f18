// Grouping on the GPU: cells are linked by a lock-free union-find, and summed into their roots by atomics
// that commute, so the result does not depend on the order of threads. Only suspect cells are looked into,
// and a clean frame has none. While they are few, waiting for loads is the whole cost, so each gets a warp.
#include <cub/device/device_merge_sort.cuh>
#include <utility>

#include "kernels/inspect/cells.h"
#include "kernels/support/team.cuh"

namespace keen {
namespace {

constexpr int kThreads = 256;

/// The kernels that go through the suspects have this many blocks, whatever their number.
constexpr int kSuspectBlocks = 264;
constexpr int kFewSuspects = 4 * kSuspectBlocks * kThreads / kWarp;
constexpr int kTallyThreads = 64;

struct Cells {
  int* suspects;
  Component* found;
  int* parents;  ///< -1 where a cell is not hot
};

__global__ void tally_kernel(GroupJob job, Tally* tally) {
  const int tile = thread_x();
  TileEntry entry{};
  if (tile < job.compared.grid.count() && job.compared.sums[tile].residual >= 0) {
    const int local = job.compared.sums[tile].local = local_residual(job.compared, tile);
    entry = entry_of(job, tile, local);
#pragma unroll
    for (int i = 0; i < kHistograms; ++i) atomicAdd(&tally->counts[i][entry.bins[i]], 1);
  }
#pragma unroll
  for (int i = 0; i < kTotals; ++i) {
    const unsigned long long total = sum_of_lanes(entry.totals[i]);
    if (tile % kWarp == 0) atomicAdd(&tally->totals[i], total);
  }
}

/// One block, with a warp for each histogram. It clears the tally for the next frame, and the counts for
/// this.
__global__ void noise_kernel(GroupJob job, Tally* counted) {
  __shared__ Tally tally;
  const int lane = static_cast<int>(threadIdx.x), histogram = static_cast<int>(threadIdx.y);
  int counts[kBins / kWarp];
#pragma unroll
  for (int i = 0; i < kBins / kWarp; ++i) counts[i] = counted->counts[histogram][i * kWarp + lane];
  int before = 0;
#pragma unroll
  for (int i = 0; i < kBins / kWarp; ++i) {
    counted->counts[histogram][i * kWarp + lane] = 0;
    const int sum = running_sum_of_lanes(counts[i], lane);
    tally.counts[histogram][i * kWarp + lane] = before + sum;
    before += __shfl_sync(kWholeWarp, sum, kWarp - 1);
  }
  if (histogram == 0 && lane < kTotals) {
    tally.totals[lane] = counted->totals[lane];
    counted->totals[lane] = 0;
  }
  __syncthreads();
  if (lane != 0) return;
  if (histogram == kHistograms - 1)
    job.summary->suspects = job.summary->hot_cells = job.summary->components = 0;
  if (histogram < kPoolings) job.summary->noise.pooled[histogram] = pooled_limit(tally, job, histogram);
  if (histogram == kPoolings) estimate_noise(tally, job, job.summary->noise);
}

template <class Team, class Body>
__device__ inline void with_judge(const GroupJob& job, int index, Body body) {
  const Rect cell = cell_grid(job).tile(index);
  const int tile = job.compared.grid.index_at(cell.x, cell.y);
  const TileLimits limits(job, job.summary->noise, job.compared.sums[tile]);
  body(CellJudge<Team>{job, job.compared.plans[tile], limits, index, cell, job.summary->noise.crowded});
}

__global__ void screen_kernel(const __grid_constant__ GroupJob job, Cells cells) {
  const int index = thread_x();
  if (index >= cell_grid(job).count()) return;
  with_judge<Alone>(job, index, [&](const auto& judge) {
    const bool suspect = is_suspect(job, index, judge.limits, least_peaks(judge.limits, judge.crowded));
    if (job.heat) job.heat[index] = static_cast<uint8_t>(judge.heat());
    cells.parents[index] = -1;
    if (suspect) cells.suspects[atomicAdd(&job.summary->suspects, 1)] = index;
  });
}

/// Calls `body(team, index)`.
template <class Team, class Body>
__device__ inline void for_each_suspect(const GroupJob& job, const Cells& cells, Body body) {
  const int count = job.summary->suspects;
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
    with_judge<Team>(job, index, [&](const auto& judge) {
      const Component found = judge.gather();
      if (!is_hot(found) || Team::first() != 0) return;
      cells.parents[index] = index;
      cells.found[index] = found;
      atomicAdd(&job.summary->hot_cells, 1);
    });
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
  if (is_swamped(job.compared.grid, job.summary->hot_cells)) return;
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

__global__ void list_kernel(const __grid_constant__ GroupJob job, Cells cells, Component* list) {
  for_each_suspect<Alone>(job, cells, [&](Alone, int index) {
    if (cells.parents[index] == index && is_listed(job, cells.found[index], job.summary->hot_cells))
      list[atomicAdd(&job.summary->components, 1)] = cells.found[index];
  });
}

__global__ void first_results_kernel(const FrameSummary* summary, const Component* list,
                                     FirstResults* first_results) {
  if (threadIdx.x == 0) first_results->summary = *summary;
  if (thread_x() < summary->components) first_results->components[threadIdx.x] = list[threadIdx.x];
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
  const int cell_count = cell_grid(job).count();

  const Cells cells{scratch.suspects.resize(executor, cell_count), scratch.cells.resize(executor, cell_count),
                    scratch.parents.resize(executor, cell_count)};
  auto* list = scratch.list.resize(executor, cell_count);

  auto* tally = reinterpret_cast<Tally*>(scratch.tally.resize(executor, sizeof(Tally)));
  if (std::exchange(scratch.clear_tally, nullptr) != tally) executor.zero(tally, sizeof(Tally));
  launch(executor, grid_over(job.compared.grid.count(), 1, kTallyThreads), tally_kernel, job, tally);
  launch(executor, {1, {kWarp, kHistograms}}, noise_kernel, job, tally);
  scratch.clear_tally = tally;
  launch(executor, grid_over(cell_count, 1, kThreads), screen_kernel, job, cells);

  // After a clean frame the next is likely clean too, and then needs no more than its summary.
  scratch.first_results.resize(executor, 1);
  const FirstResults& first_results = scratch.first_results.on_host()[0];
  constexpr int kEarly = sizeof first_results.components / sizeof(Component);
  const auto wait_for_first_results = [&] {
    launch(executor, {1, kEarly}, first_results_kernel, job.summary, list, scratch.first_results.data());
    scratch.first_results.download(executor, 1);
    executor.wait();
    findings.summary = first_results.summary;
  };
  findings.components.clear();
  if (findings.summary.suspects == 0) {
    wait_for_first_results();
    if (findings.summary.suspects == 0) return;
  }
  const Grid over_suspects{kSuspectBlocks, kThreads};
  for (const auto kernel : {gather_kernel, link_kernel, absorb_kernel})
    launch(executor, over_suspects, kernel, job, cells);
  launch(executor, over_suspects, list_kernel, job, cells, list);
  wait_for_first_results();

  const int found = findings.summary.components;
  const int kept = std::min(found, job.max_components);
  findings.components.resize(kept);
  if (kept < found) sort_on_device(executor, list, found, scratch.sort);
  if (kept < found || kept > kEarly) {
    executor.download({findings.components.data(), list, kept * sizeof(Component)});
  } else {
    std::copy_n(first_results.components, kept, findings.components.begin());
  }
  std::sort(findings.components.begin(), findings.components.end(), Stronger());
}

}  // namespace keen
