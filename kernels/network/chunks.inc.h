// Compiles chunk jobs for each of Highway's targets; the compiler makes their loops vector code.
#include "kernels/support/simd_ops.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {

template <class Job>
HWY_FLATTEN void chunk_tasks(const Job& given, SimdLevel level, int begin, int end) {
  // Stores of bytes could otherwise change it, for all that the compiler knows.
  const Job job = given;
  ChunkKernel<Job>::run_tasks(job, level, begin, end);
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
template <class Job>
void keen::ChunkKernel<Job>::simd(const Executor& executor, const Job& job) {
  executor.workers->split(job.count(), 1, [&](int begin, int end) {
    KEEN_SIMD_PICK(executor.simd, chunk_tasks<Job>)(job, executor.simd, begin, end);
  });
}
#endif
