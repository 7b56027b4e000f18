// Compiles row jobs for each of Highway's targets; the compiler makes their loops vector code.
#include "kernels/support/simd_ops.h"

#if KEEN_SIMD_TARGET
HWY_BEFORE_NAMESPACE();
namespace keen::HWY_NAMESPACE {

template <class Job>
HWY_FLATTEN void all_rows(const Job& given) {
  // Stores of bytes could otherwise change it, for all that the compiler knows.
  const Job job = given;
  RowKernel<Job>::reference(job);
}

}  // namespace keen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
template <class Job>
void keen::RowKernel<Job>::simd(const Executor& executor, const Job& job) {
  KEEN_SIMD_PICK(executor.simd, all_rows<Job>)(job);
}
#endif
