// Resizes levels by any factor, with a triangle filter as wide as two of the target's samples. Past its rim,
// the source is replicated.
#pragma once

#include "kernels/inspect/base/planes.h"
#include "kernels/support/stage.h"

namespace keen {

/// One way only.
struct ResizeJob {
  static constexpr int kWeightBits = 14;

  Plane target, source;
  bool down = false;
  /// For each row or column of the target: the first that it reads, and the weights of so many.
  const int* firsts = nullptr;
  const int16_t* weights = nullptr;
  int taps = 0;

  KEEN_HD static int finished(int sum) { return (sum + (1 << (kWeightBits - 1))) >> kWeightBits; }
  KEEN_HD void at(int x, int y) const {
    const int index = down ? y : x, first = firsts[index];
    const int16_t* own = weights + ptrdiff_t{index} * taps;
    int sum = 0;
    for (int i = 0; i < taps; ++i)
      sum += own[i] * (down ? level_at(source, x, first + i) : level_at(source, first + i, y));
    put(target, x, y, finished(sum));
  }
};

class Shrinker {
 public:
  /// The two pictures share their centre, and a sample of the target is `step` of the source's each way. It
  /// waits for the GPU.
  const Plane& prepare(const Executor& executor, const Rect& source, const Rect& target, Vec2 step);
  /// The result lies in a border of zeros, until the next call.
  const Plane& run(const Executor& executor, const Plane& source) const;

 private:
  struct Axis {
    void prepare(const Executor& executor, int from, int to, double step);

    DeviceArray<int> firsts;
    DeviceArray<int16_t> weights;
    int taps = 0;
  };
  Axis across_, down_;
  WorkPlane rows_, target_;
};

/// The fewest samples of that step that cover the bounds.
inline Rect shrunk_bounds(const Rect& bounds, double step) {
  return {0, 0, static_cast<int>(std::ceil(bounds.width / step)),
          static_cast<int>(std::ceil(bounds.height / step))};
}

}  // namespace keen
