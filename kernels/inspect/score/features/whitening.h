#pragma once

#include "kernels/network/layer.h"

namespace keen {

/// The layer that takes tokens like these to descriptors. It whitens them half-way, so that what good patches
/// differ in counts for less, but noise is not blown up. Each token has `kTokenWidth` values.
/// They tell as much as `independent` unrelated ones would.
Linear fit_whitening(std::span<const float> tokens, double independent);

}  // namespace keen
