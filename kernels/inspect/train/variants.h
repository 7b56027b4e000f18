// Finds the groups into which good frames fall. One may be a second product, or a fault that repeats.
#pragma once

#include "kernels/inspect/score/method.h"

namespace keen {

using Variant = std::vector<const Still*>;

/// A variant has at least so many of that many frames. Fewer are odd ones.
inline size_t fair_share_of(size_t frames) { return std::max<size_t>(frames < 8 ? 2 : 3, frames * 3 / 20); }

/// The most common first; none if the frames are all of one kind.
std::vector<Variant> find_variants(const Executor& host, std::span<const Example> examples, bool moves);

}  // namespace keen
