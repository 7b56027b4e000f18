#pragma once

#include <array>

#include "common/portable.h"

namespace keen {

/// The Catmull-Rom weights of the pixels at -1, 0, 1 and 2, for a point at `t` in [0, 1).
template <class T>
KEEN_HD std::array<T, 4> cubic_weights(T t) {
  return {((2 - t) * t - 1) * t / 2, ((3 * t - 5) * t * t + 2) / 2, (((4 - 3 * t) * t + 1) * t) / 2,
          (t - 1) * t * t / 2};
}

}  // namespace keen
