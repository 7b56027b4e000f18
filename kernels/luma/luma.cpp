#include "kernels/luma/luma.h"

namespace keen {

Plane level_plane(const Executor& executor, DeviceArray<>& memory, int width, int height) {
  constexpr int kCacheLine = 32;
  const Rect inner{kCacheLine, kLevelBorder, width, height};
  const Plane bordered{nullptr, 0,         inner.right() + kLevelBorder, inner.bottom() + kLevelBorder + 1,
                       1,       kLevelBits};
  return memory.plane_like(executor, bordered).crop(inner);
}

}  // namespace keen
