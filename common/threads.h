#pragma once

#include <functional>
#include <memory>

namespace keen {

/// Spreads independent ranges over at most a given number of threads.
class Workers {
 public:
  /// 0 means every core that the process may use.
  explicit Workers(int threads);
  ~Workers();

  int count() const { return count_; }

  /// Calls `body(begin, end)` on disjoint ranges that cover [0, total), of `grain` items or more.
  template <class Body>
  void split(int total, int grain, Body&& body) {
    if (count_ > 1 && total / 2 >= grain) {
      split_in_parallel(total, grain, std::ref(body));
    } else if (total > 0) {
      body(0, total);
    }
  }

 private:
  void split_in_parallel(int total, int grain, const std::function<void(int, int)>& body);

  struct Arena;
  int count_;
  std::unique_ptr<Arena> arena_;
};

/// The fewest rows of light work that are worth waking a thread for.
inline int rows_worth_a_thread(int row_bytes) { return 1 + (1 << 18) / (row_bytes + 1); }

}  // namespace keen
