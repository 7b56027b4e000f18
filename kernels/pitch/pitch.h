// The pitch difference |I(x) - (I(x-p) + I(x+p)) / 2|, along either axis or both.
#pragma once

#include "common/executor.h"

namespace keen {

/// A pitch in fixed point. The neighbour lies between the pixels `whole` and `whole + 1` away.
struct PitchAxis {
  static constexpr int kOne = 1 << 15;
  int whole = 0;
  int fraction = 0;  ///< of kOne

  static PitchAxis of(double pitch) {
    const int64_t fixed = std::llround(pitch * kOne);
    return {static_cast<int>(fixed / kOne), static_cast<int>(fixed % kOne)};
  }

  /// The distance to the farther of the two pixels; 0 if the axis is off.
  KEEN_HD int radius() const { return whole + (fraction != 0); }
  /// Whether a line of that many pixels holds any two that lie a pitch apart.
  bool compares_in(int size) const { return radius() > 0 && radius() < size; }

  /// Which way from `position` each of the two neighbours lies, in a line of `size` pixels. A neighbour that
  /// is outside is replaced by the one on the other side. Both are 0 where the axis has nothing to compare
  /// with.
  struct Sides {
    int first, second;
  };
  KEEN_HD Sides sides(int position, int size) const {
    const bool before = radius() > 0 && position >= radius();
    const bool after = radius() > 0 && position + radius() < size;
    return {before ? -1 : after, after ? 1 : -before};
  }

  /// The mean of both neighbours, from the sums of their nearer and of their farther pixels.
  KEEN_HD int expected(uint32_t near, uint32_t far) const {
    return static_cast<int>((near * (kOne - fraction) + far * fraction + kOne) >> 16);
  }
};

struct PitchJob {
  Plane source, target;
  Rect region;  ///< the target is 0 outside it
  PitchAxis x, y;
};

/// The definition, for one sample.
KEEN_HD int pitch_difference(const PitchJob& job, int x, int y, int channel) {
  if (!job.region.contains(x, y)) return 0;
  const auto along = [&](const PitchAxis& axis, PitchAxis::Sides sides, int dx, int dy) {
    if (sides.first == 0) return INT32_MAX;
    const auto both = [&](int distance) {
      return job.source.sample(x + sides.first * distance * dx, y + sides.first * distance * dy, channel) +
             job.source.sample(x + sides.second * distance * dx, y + sides.second * distance * dy, channel);
    };
    return magnitude(job.source.sample(x, y, channel) - axis.expected(both(axis.whole), both(axis.radius())));
  };
  const int smaller = std::min(along(job.x, job.x.sides(x - job.region.x, job.region.width), 1, 0),
                               along(job.y, job.y.sides(y - job.region.y, job.region.height), 0, 1));
  return smaller == INT32_MAX ? 0 : smaller;
}

struct PitchKernel {
  static void reference(const PitchJob& job);
  static void simd(const Executor& executor, const PitchJob& job);
  static void cuda(const Executor& executor, const PitchJob& job);
};

}  // namespace keen
