// Derives one map from another: by halving, for the inspector's pyramids, or as its ridges.
//
// The tracker's pyramid cannot serve here. It cannot halve one way alone, as the bank needs. And in the part
// finder, its wider filter changes the verdict or the reason on 1 frame in 90 that stored recipes judge.
#pragma once

#include <span>

#include "kernels/inspect/base/planes.h"
#include "kernels/support/sweep.h"

namespace keen {

enum class Derivation {
  given,   ///< by the predictor, unless it is the same as the parent
  halved,  ///< the parent, filtered by 1 3 3 1 and thinned out, one way or both
  pooled,  ///< likewise, from levels
  sizes,   ///< likewise, from the sizes of levels
  ridge,   ///< half of a sample less the mean of those two to either side, which a blotch or a slope does not
           ///< lift
  crest,   ///< a sample less the higher of those two, since sizes have a mean and end in a step
};

/// Pooled samples stay within this, so that no sum overflows 16 bits.
inline constexpr int kMaxPooled = 2040;
/// No level saturates a map at this pooling.
inline constexpr int16_t kWidestPooling = (kMaxPooled << 15) / kWhite;
/// How far to either side a ridge looks.
inline constexpr int kRidgeRadius = 2;

struct MapJob {
  Plane target, source;
  Derivation derivation = Derivation::halved;
  bool along_x = true, along_y = true;  ///< the ways in which it is halved, or in which a ridge looks
  int16_t pooling = kQ15One;            ///< from levels to pooled samples

  KEEN_HD int pooled(Derivation how, int value) const {
    if (how == Derivation::halved) return value;
    return clamped(scale(how == Derivation::sizes ? magnitude(value) : value, pooling), -kMaxPooled,
                   kMaxPooled);
  }
  KEEN_HD int read(int x, int y) const { return pooled(derivation, level_at(source, x, y)); }
  KEEN_HD static int binomial(int a, int b, int c, int d) { return (a + 3 * (b + c) + d + 4) >> 3; }
  KEEN_HD int column(int x, int y) const {
    return along_y ? binomial(read(x, 2 * y - 1), read(x, 2 * y), read(x, 2 * y + 1), read(x, 2 * y + 2))
                   : read(x, y);
  }
  KEEN_HD int value(int x, int y) const {
    if (derivation >= Derivation::ridge) return ridge_at(x, y);
    return along_x
               ? binomial(column(2 * x - 1, y), column(2 * x, y), column(2 * x + 1, y), column(2 * x + 2, y))
               : column(x, y);
  }
  KEEN_HD int ridge_at(int x, int y) const {
    const int dx = along_x ? kRidgeRadius : 0, dy = along_y ? kRidgeRadius : 0;
    if (x < dx || y < dy || x + dx >= source.width || y + dy >= source.height) return 0;
    const int own = level_at(source, x, y), before = level_at(source, x - dx, y - dy),
              after = level_at(source, x + dx, y + dy);
    return derivation == Derivation::ridge ? (2 * own - before - after + 2) >> 2
                                           : own - std::max(before, after);
  }
};

/// Jobs that do not depend on each other.
struct MapKernel {
  static constexpr int kMaxJobs = 24;
  static void reference(std::span<const MapJob> jobs) {
    for (const MapJob& job : jobs) {
      for (int y = 0; y < job.target.height; ++y) {
        for (int x = 0; x < job.target.width; ++x) put(job.target, x, y, job.value(x, y));
      }
    }
  }
  static void simd(Sweep& sweep, std::span<const MapJob> jobs);
  static void cuda(const Executor& executor, std::span<const MapJob> jobs);
};

}  // namespace keen
