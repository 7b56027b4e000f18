#pragma once

#include "common/executor.h"

namespace keen::test {

/// The best instruction set, whatever KEEN_SIMD says.
inline Executor one_core() { return Executor::cpu(best_simd_level(""), 1); }

/// Throws if there is none.
inline Executor first_gpu() { return Executor::cuda(std::make_shared<gpu::StreamPool>(gpu::open_device(0))); }

}  // namespace keen::test
