// Grouping on the host. It looks at pixels only in cells that hold a defect, so it needs no vector code.
#include <atomic>
#include <numeric>

#include "kernels/inspect/cells.h"

namespace keen {
namespace {

FrameNoise noise_of(const GroupJob& job) {
  Tally tally{};
  for (int tile = 0, count = job.compared.grid.count(); tile < count; ++tile) {
    TileSums& sums = job.compared.sums[tile];
    if (sums.residual < 0) continue;
    sums.local = local_residual(job.compared, tile);
    const TileEntry entry = entry_of(job, tile, sums.local);
    for (int i = 0; i < kHistograms; ++i) ++tally.counts[i][entry.bins[i]];
    for (int i = 0; i < kTotals; ++i) tally.totals[i] += entry.totals[i];
  }
  for (auto& counts : tally.counts) std::partial_sum(counts, counts + kBins, counts);
  FrameNoise noise;
  estimate_noise(tally, job, noise);
  for (int kind = 0; kind < kPoolings; ++kind) noise.pooled[kind] = pooled_limit(tally, job, kind);
  return noise;
}

class Cells {
 public:
  Cells(const Executor& executor, const GroupJob& job, GroupScratch& scratch)
      : job_(job),
        grid_(cell_grid(job)),
        cells_(scratch.cells.resize(executor, grid_.count())),
        hot_(scratch.hot.resize(executor, grid_.count())),
        stack_(scratch.stack) {}

  /// Returns how many of its cells are hot. With `screens`, only suspect cells are looked into.
  int gather_tile(int index, const FrameNoise& noise, bool screens) {
    const Rect tile = job_.compared.grid.tile(index);
    const TileLimits limits(job_, noise, job_.compared.sums[index]);
    const CellPeaks least = least_peaks(limits, noise.crowded);
    int hot = 0;
    for (int y = tile.y; y < tile.bottom(); y += kCellSide) {
      for (int x = tile.x, cell = grid_.index_at(x, y); x < tile.right(); x += kCellSide, ++cell) {
        hot_[cell] = !screens || is_suspect(job_, cell, limits, least);
        if (!hot_[cell] && !job_.heat) continue;
        const CellJudge<Alone> judge{job_,
                                     job_.compared.plans[index],
                                     limits,
                                     cell,
                                     intersection({x, y, kCellSide, kCellSide}, tile),
                                     noise.crowded};
        if (job_.heat) job_.heat[cell] = static_cast<uint8_t>(judge.heat());
        if (hot_[cell]) hot += hot_[cell] = is_hot(cells_[cell] = judge.gather());
      }
    }
    return hot;
  }

  void list(int hot_cells, std::vector<Component>& components) {
    for (int i = 0, count = grid_.count(); hot_cells > 0 && i < count; ++i) {
      if (!hot_[i]) continue;
      const Component whole = is_swamped(grid_, hot_cells) ? cells_[i] : take_component(i);
      if (is_listed(job_, whole, hot_cells)) components.push_back(whole);
    }
  }

 private:
  /// A flood fill, which cools the cells that it takes.
  Component take_component(int seed) {
    Component whole;
    const auto take = [&](int index) {
      absorb(whole, cells_[index]);
      hot_[index] = false;
      stack_.push_back(index);
    };
    take(seed);
    while (!stack_.empty()) {
      const int own = stack_.back();
      stack_.pop_back();
      for_each_linked<Alone>(
          job_, cells_, own, [&](int index) { return hot_[index]; }, take);
    }
    return whole;
  }

  const GroupJob job_;
  const TileGrid grid_;
  Component* cells_;
  bool* hot_;
  std::vector<int>& stack_;
};

void list_strongest(Cells& cells, const GroupJob& job, Findings& findings) {
  auto& list = findings.components;
  list.clear();
  cells.list(findings.summary.hot_cells, list);
  findings.summary.components = static_cast<int>(list.size());
  const int kept = std::min(findings.summary.components, job.max_components);
  std::partial_sort(list.begin(), list.begin() + kept, list.end(), Stronger());
  list.resize(kept);
}

}  // namespace

/// Looks into every cell, so that the screening of the other back ends is checked too.
void GroupKernel::reference(const GroupJob& job, GroupScratch& scratch, Findings& findings) {
  FrameSummary& summary = findings.summary = {.samples = job.summary->samples, .noise = noise_of(job)};
  Cells cells({}, job, scratch);
  for (int tile = 0; tile < job.compared.grid.count(); ++tile)
    summary.hot_cells += cells.gather_tile(tile, summary.noise, false);
  list_strongest(cells, job, findings);
}

void GroupKernel::simd(const Executor& executor, const GroupJob& job, GroupScratch& scratch,
                       Findings& findings) {
  FrameSummary& summary = findings.summary = {.samples = job.summary->samples, .noise = noise_of(job)};
  Cells cells(executor, job, scratch);
  executor.workers->split(job.compared.grid.count(), 512, [&](int begin, int end) {
    int hot = 0;
    for (int tile = begin; tile < end; ++tile) hot += cells.gather_tile(tile, summary.noise, true);
    std::atomic_ref(summary.hot_cells) += hot;
  });
  list_strongest(cells, job, findings);
}

}  // namespace keen
