// Compiles row jobs for each of Highway's targets; the compiler makes their loops vector code.
#include "kernels/support/simd_ops.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {

template <class Job>
HWY_FLATTEN void some_rows(const Job& given, int begin, int end) {
  // Stores of bytes could otherwise change it, for all that the compiler knows.
  const Job job = given;
  RowKernel<Job>::run_range(job, begin, end);
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
template <class Job>
void keen::RowKernel<Job>::simd(const Executor& executor, const Job& job) {
  constexpr int kRowsWorthAThread = 32;
  executor.workers->split(job.count, kRowsWorthAThread, [&](int begin, int end) {
    KEEN_SIMD_PICK(executor.simd, some_rows<Job>)(job, begin, end);
  });
}
#endif
