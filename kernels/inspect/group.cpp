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
        cells_(scratch.cells.reserve<Component>(executor, grid_.count())),
        hot_(scratch.parents.reserve<bool>(executor, grid_.count())),
        stack_(scratch.stack) {}

  /// Returns how many of its cells are hot.
  int gather_tile(int index, const FrameNoise& noise) {
    const Rect tile = job_.compared.grid.tile(index);
    const TileLimits limits(job_, noise, job_.compared.sums[index]);
    CellPeaks weak{};
    std::fill(std::begin(weak.of), std::end(weak.of), INT16_MAX);
    for (int kind = 0; kind < kPoolings; ++kind)
      weak.of[kind] = static_cast<int16_t>(std::min<int>(limits.least(kind), INT16_MAX));
    int hot = 0;
    for (int y = tile.y; y < tile.bottom(); y += kCellSide) {
      for (int x = tile.x, cell = grid_.index_at(x, y); x < tile.right(); x += kCellSide, ++cell) {
        int16_t margin = -1;
        KEEN_KEEP_LOOP
        for (int i = 0; i < 8; ++i)
          margin = std::max(margin, static_cast<int16_t>(job_.peaks[cell].of[i] - weak.of[i]));
        hot_[cell] = margin >= 0 || job_.compared.cell_excess[cell] >= limits.pixel.threshold;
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

}  // namespace

void GroupKernel::simd(const Executor& executor, const GroupJob& job, GroupScratch& scratch,
                       Findings& findings) {
  FrameSummary& summary = findings.summary = *job.summary;
  summary.noise = noise_of(job);
  Cells cells(executor, job, scratch);
  std::atomic<int> hot_cells{0};
  executor.workers->split(job.compared.grid.count(), 512, [&](int begin, int end) {
    int hot = 0;
    for (int tile = begin; tile < end; ++tile) hot += cells.gather_tile(tile, summary.noise);
    hot_cells += hot;
  });
  summary.hot_cells = hot_cells;

  auto& list = findings.components;
  list.clear();
  cells.list(summary.hot_cells, list);
  summary.components = static_cast<int>(list.size());
  const int kept = std::min(summary.components, job.max_components);
  std::partial_sort(list.begin(), list.begin() + kept, list.end(), Stronger());
  list.resize(kept);
}

void GroupKernel::reference(const GroupJob& job, GroupScratch& scratch, Findings& findings) {
  simd(Executor::reference(), job, scratch, findings);
}

}  // namespace keen
