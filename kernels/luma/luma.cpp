#include "kernels/luma/luma.h"

namespace keen {

Plane level_plane(const Executor& executor, DeviceArray<>& memory, int width, int height, int spare_rows) {
  constexpr int kCacheLine = 32;
  const Rect inner{kCacheLine, kLevelBorder + spare_rows, width, height};
  const Plane bordered{nullptr, 0, inner.right() + kLevelBorder, inner.bottom() + inner.y + 1, 1, kLevelBits};
  return memory.plane_like(executor, bordered).crop(inner);
}

}  // namespace keen
