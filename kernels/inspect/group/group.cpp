// Grouping on the host. It looks at pixels only in cells that hold a defect, so it needs no vector code.
#include <atomic>

#include "kernels/inspect/group/cells.h"

namespace keen {
namespace {

constexpr int kCellsWorthAThread = 8192;

class Cells {
 public:
  Cells(const Executor& executor, const GroupJob& job, GroupScratch& scratch)
      : job_(job),
        grid_(job.cells),
        cells_(scratch.cells.resize(executor, grid_.count())),
        hot_(scratch.hot.resize(executor, grid_.count())),
        stack_(scratch.stack) {}

  /// Returns how many cells of those rows are hot.
  int gather(int begin, int end) {
    const int weak = weak_score(job_);
    int hot = 0;
    for (int i = begin * grid_.columns(), last = end * grid_.columns(); i < last; ++i)
      hot += hot_[i] =
          score_in(job_.keys[i]) >= weak && is_hot(cells_[i] = CellJudge<Alone>(job_, i).gather());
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

void group(const Executor& executor, const GroupJob& job, GroupScratch& scratch, Findings& findings) {
  FrameSummary& summary = findings.summary = *job.summary;
  summary.top_score = summary.hot_cells = 0;
  const int columns = job.cells.columns();
  for (int row = 0; row < job.cells.rows(); ++row) {
    int top = 0;
    for (int column = 0; column < columns; ++column) top = std::max(top, job.keys[row * columns + column]);
    if (has_judged_rows(job, row)) summary.top_score = std::max(summary.top_score, score_in(top));
  }
  auto& list = findings.components;
  list.clear();
  if (summary.top_score >= job.threshold) {
    Cells cells(executor, job, scratch);
    executor.workers->split(job.cells.rows(), 1 + kCellsWorthAThread / columns, [&](int begin, int end) {
      std::atomic_ref(summary.hot_cells) += cells.gather(begin, end);
    });
    cells.list(summary.hot_cells, list);
  }
  summary.components = static_cast<int>(list.size());
  const int kept = std::min(summary.components, job.max_components);
  std::partial_sort(list.begin(), list.begin() + kept, list.end(), Stronger());
  list.resize(kept);
}

}  // namespace

void GroupKernel::reference(const GroupJob& job, GroupScratch& scratch, Findings& findings) {
  const int columns = job.cells.columns();
  for (int i = 0; i < job.cells.count(); ++i) job.keys[i] = key_of(job, i % columns, i / columns);
  group(Executor::reference(), job, scratch, findings);
}

void GroupKernel::simd(const Executor& executor, const GroupJob& job, GroupScratch& scratch,
                       Findings& findings) {
  executor.workers->split(job.cells.rows(), 1 + kCellsWorthAThread / job.cells.columns(),
                          [&](int begin, int end) { score_cells(executor.simd, job, begin, end); });
  group(executor, job, scratch, findings);
}

}  // namespace keen
