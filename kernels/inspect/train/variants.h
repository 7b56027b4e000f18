// Finds the groups into which good frames fall. One may be a second product, or a fault that repeats.
#pragma once

#include "kernels/inspect/score/method.h"

namespace keen {

/// The most common first; none if the frames are all of one kind.
std::vector<Variant> find_variants(const Executor& host, std::span<const Example> examples, bool moves);

}  // namespace keen
