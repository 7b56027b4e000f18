// Marks where a graph's kernels part into branches, and where those meet again.
#pragma once

#include "common/gpu/graph.h"

namespace keen::gpu {

enum class Branch : unsigned { first, next, join };

/// It stands among the launches, and has no kernel.
inline Graph::Launch mark_of(Branch branch) { return {nullptr, {static_cast<unsigned>(branch)}}; }

}  // namespace keen::gpu
