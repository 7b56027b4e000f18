// A copy that goes straight to memory. A GPU uploads it three times as fast as one that lies in the caches of
// several cores.
#pragma once

#include "common/executor.h"

namespace keen {

/// The planes are on the host, and have one shape.
void copy_past_caches(SimdLevel level, const Plane& from, const Plane& to);

}  // namespace keen
