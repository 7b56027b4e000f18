// How many pixels have each level. They are counted where they lie, so that no frame crosses the bus.
#pragma once

#include "kernels/luma/luma.h"

namespace keen {

inline constexpr int kLevelCount = 1 << kLevelBits;

struct LevelCountJob {
  Plane levels;
  int* counts = nullptr;  ///< `kLevelCount` of them, which start as zeros
};

struct LevelCountKernel {
  static void reference(const LevelCountJob& job);
  static void simd(const Executor& executor, const LevelCountJob& job);
  static void cuda(const Executor& executor, const LevelCountJob& job);
};

}  // namespace keen
