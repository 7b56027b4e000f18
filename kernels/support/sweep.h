// Runs the stages of a frame. With SIMD they go down the frame together, a band at a time, so that each finds
// in the cache what the one before has written. A stage states the rows that it reads, and knows no other.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "common/executor.h"

namespace keen {

struct RowStage {
  /// For all of a plane.
  static constexpr int kWholePlane = 4 * kMaxSide;

  /// The stage's row r stands for the plane's from `r * times / over` on, and reads `radius` more each way.
  struct Use {
    const void* plane = nullptr;
    int radius = 0, times = 1, over = 1;
  };

  int height = 0;
  int row_bytes = 0;  ///< that a row of the stage goes through
  /// A stage that overwrites what another reads must read that one's output, with the same reach.
  std::array<Use, 4> reads{};
  std::array<Use, 3> writes{};
  int grain = 1;  ///< fewer rows than this are not worth a call yet
  std::function<void(int begin, int end)> run;
};

class Sweep {
 public:
  explicit Sweep(const Executor& executor) : executor_(executor) {}

  /// The kernel's `simd` adds its stages, and its other back ends run at once.
  template <class Kernel, class Job>
  void add(const Job& job) {
    if constexpr (kHaveCuda) {
      if (executor_.on_gpu()) return Kernel::cuda(executor_, job);
    }
    executor_.on_simd() ? Kernel::simd(*this, job) : Kernel::reference(job);
  }
  void add_stage(RowStage stage);
  /// Runs the stages that have been added.
  void finish();

  const Executor& executor() const { return executor_; }

 private:
  struct Stage : RowStage {
    /// For each read: the stage that wrote the plane last, or -1, and the plane's rows in a row of that.
    std::array<std::pair<int, int>, 4> sources{};
    int depth = 0;  ///< how many stages come before it in a chain
  };
  struct Span {
    int begin = 0, end = 0;
  };

  Span possible(const Stage& stage, const std::vector<Span>& done) const;
  std::vector<Span> run_strip(int strip, int strips) const;
  void run_seams(const std::vector<std::vector<Span>>& strips, int depth) const;

  const Executor& executor_;
  std::vector<Stage> stages_;
};

template <class Kernel, class Job>
void run_alone(const Executor& executor, const Job& job) {
  Sweep sweep(executor);
  sweep.add<Kernel>(job);
  sweep.finish();
}

}  // namespace keen
