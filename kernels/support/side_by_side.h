// Lets a GPU run chains of small kernels at once.
#pragma once

#include "common/executor.h"
#include "common/gpu/branch.h"

namespace keen {

/// Calls `body(i)` for each in turn. In a graph, what one of them queues does not wait for the others'.
template <class Body>
void side_by_side(const Executor& executor, int count, Body body) {
  const auto mark = [&](gpu::Branch branch) {
    if (executor.graph && count > 1) executor.graph->add(gpu::mark_of(branch));
  };
  for (int i = 0; i < count; ++i) {
    mark(i == 0 ? gpu::Branch::first : gpu::Branch::next);
    body(i);
  }
  mark(gpu::Branch::join);
}

}  // namespace keen
