// Work that goes row by row. A job has a `count` of rows, and a `run<Team>(row)`
// that all back ends share. Its reductions are of integers, and the rest is exactly rounded, so all give the
// same bits.
#pragma once

#include <bit>

#include "common/executor.h"
#include "kernels/support/team.h"

namespace keen {

template <class Job>
struct RowKernel {
  static void run_range(const Job& job, int begin, int end) {
    for (int row = begin; row < end; ++row) job.template run<Alone>(row);
  }
  static void reference(const Job& job) { run_range(job, 0, job.count); }
  static void simd(const Executor& executor, const Job& job);
  static void cuda(const Executor& executor, const Job& job);
};

template <class Job>
void run_rows(const Executor& executor, const Job& job) {
  dispatch<RowKernel<Job>>(executor, job);
}

/// Instantiate a job's fast paths, after rows.inc.h and after rows.cuh.
#define KEEN_SIMD_ROWS(Job) \
  template void keen::RowKernel<keen::Job>::simd(const keen::Executor&, const keen::Job&)
#define KEEN_CUDA_ROWS(Job) \
  template void keen::RowKernel<keen::Job>::cuda(const keen::Executor&, const keen::Job&)

/// Calls `body(i)` for this thread's share of the items. They must not touch each other's memory.
template <class Team, class Body>
KEEN_HD void each_item(int count, Body body) {
#ifdef __CUDA_ARCH__
#pragma unroll 4
#elif !defined(__CUDACC__)
  KEEN_INDEPENDENT
#endif
  for (int first = 0; first < count; first += Team::step()) {
    // The test is left out where a known count is a multiple of the step.
    if (count % Team::step() == 0 || first + Team::first() < count) body(first + Team::first());
  }
}

template <class Team, class Value>
KEEN_HD int max_of_items(int count, Value value) {
  int maximum = INT32_MIN;
  each_item<Team>(count, [&](int i) {
    const int own = value(i);
    maximum = own > maximum ? own : maximum;
  });
  return Team::max(maximum);
}

template <class Team, class Value>
KEEN_HD int sum_of_items(int count, Value value) {
  int sum = 0;
  each_item<Team>(count, [&](int i) { sum += value(i); });
  return Team::sum(sum);
}

/// For values under 2^22. The sum has no bits for a fraction.
KEEN_HD int rounded(float value) {
  constexpr float kShift = 3 << 22;
  return std::bit_cast<int>(value + kShift) - std::bit_cast<int>(kShift);
}

}  // namespace keen
