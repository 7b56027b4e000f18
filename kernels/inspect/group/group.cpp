// Grouping on the host. It looks at pixels only in cells that hold a defect, so it needs no vector code.
#include <atomic>
#include <cstring>

#include "kernels/inspect/group/cells.h"

namespace keen {
namespace {

constexpr int kCellsWorthAThread = 2048;

class Cells {
 public:
  Cells(const Executor& executor, const GroupJob& job, GroupScratch& scratch)
      : job_(job),
        grid_(job.cells),
        cells_(scratch.cells.resize(executor, grid_.count())),
        hot_(scratch.hot.resize(executor, grid_.count())),
        members_(scratch.members) {}

  /// Returns how many cells of a row are hot. `top` is their highest score.
  int gather(int row, int top) {
    const int weak = weak_score(job_), columns = grid_.columns();
    std::fill_n(hot_ + ptrdiff_t{row} * columns, columns, false);
    int hot = 0;
    for (int i = row * columns; top >= weak && i < (row + 1) * columns; ++i) {
      if (score_in(job_.keys[i]) >= weak)
        hot += hot_[i] = is_hot(cells_[i] = CellJudge<Alone>(job_, i).gather());
    }
    return hot;
  }

  void list(int hot_cells, Findings& findings) {
    const size_t count = grid_.count();
    for (size_t next = 0; const void* found = std::memchr(hot_ + next, 1, count - next);) {
      const auto i = static_cast<int>(static_cast<const bool*>(found) - hot_);
      next = i + 1;
      members_.assign(1, i);
      const Component whole = is_swamped(grid_, hot_cells) ? cells_[i] : take_component();
      if (whole.peak == 0) continue;
      findings.components.push_back(whole);
      for (const int index : members_) findings.cells.push_back(hot_cell(job_, cells_, index, whole.peak));
    }
  }

 private:
  /// A flood fill from the first member, which cools the cells that it takes.
  Component take_component() {
    Component whole;
    hot_[members_[0]] = false;
    for (size_t i = 0; i < members_.size(); ++i) {
      absorb(whole, cells_[members_[i]]);
      for_each_linked<Alone>(
          job_, cells_, members_[i], [&](int index) { return hot_[index]; },
          [&](int index) { hot_[index] = false, members_.push_back(index); });
    }
    return whole;
  }

  const GroupJob job_;
  const TileGrid grid_;
  Component* cells_;
  bool* hot_;
  std::vector<int>& members_;
};

/// `score(begin, end)` gives some rows of cells their keys.
template <class Score>
void group(const Executor& executor, const GroupJob& job, GroupScratch& scratch, Findings& findings,
           Score score) {
  for (int i = 0; i < job.residual.channels; ++i) job.summary->min_sharp[i] = min_sharp_of(job, i);
  FrameSummary& summary = findings.summary = *job.summary;
  summary.top_score = summary.hot_cells = 0;
  const int columns = job.cells.columns();
  const int rows_worth = 1 + kCellsWorthAThread / columns;
  std::vector<int> tops(job.cells.rows());
  executor.workers->split(job.cells.rows(), rows_worth, [&](int begin, int end) {
    score(begin, end);
    for (int row = begin; row < end; ++row) {
      int top = 0;
      for (const int key : std::span(job.keys + ptrdiff_t{row} * columns, columns)) top = std::max(top, key);
      tops[row] = has_judged_rows(job, row) ? score_in(top) : 0;
    }
  });
  summary.top_score = std::ranges::max(tops);
  auto& list = findings.components;
  list.clear(), findings.cells.clear();
  findings.patches = {};
  if (job.has_defects(summary.top_score)) {
    GroupJob with_claims = job;
    // Looking at each cell in turn is quicker while few rows hold a defect.
    if (executor.on_simd() &&
        4 * std::ranges::count_if(tops, [&](int top) { return top >= job.threshold; }) > std::ssize(tops)) {
      scratch.claims.build(columns, job.cells.rows(),
                           [&](int column, int row) { return claim_of(job, column, row); });
      with_claims.claims = &scratch.claims;
    }
    Cells cells(executor, with_claims, scratch);
    executor.workers->split(job.cells.rows(), rows_worth, [&](int begin, int end) {
      for (int row = begin; row < end; ++row)
        std::atomic_ref(summary.hot_cells) += cells.gather(row, tops[row]);
    });
    cells.list(summary.hot_cells, findings);
  }
  summary.components = static_cast<int>(list.size());
  const int kept = std::min(summary.components, job.max_components);
  std::partial_sort(list.begin(), list.begin() + kept, list.end(), Stronger());
  list.resize(kept);
}

}  // namespace

void GroupKernel::reference(const GroupJob& job, GroupScratch& scratch, Findings& findings) {
  const int columns = job.cells.columns();
  group(Executor::reference(), job, scratch, findings, [&](int begin, int end) {
    for (int i = begin * columns; i < end * columns; ++i) job.keys[i] = key_of(job, i % columns, i / columns);
  });
}

void GroupKernel::simd(const Executor& executor, const GroupJob& job, GroupScratch& scratch,
                       Findings& findings) {
  group(executor, job, scratch, findings, std::bind_front(score_cells, executor.simd, std::cref(job)));
}

}  // namespace keen
