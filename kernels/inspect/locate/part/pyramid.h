// The octaves of a frame on which a part is looked for.
#pragma once

#include "kernels/inspect/base/shrink.h"

namespace keen {

class PartPyramid {
 public:
  /// This and `prepare_coarse` wait for the GPU.
  void prepare(const Executor& executor, const Rect& bounds);
  /// The finest is `levels` itself.
  std::vector<Plane> build(const Executor& executor, const Plane& levels) const;

  /// For the wide search: samples of `step` pixels, from that octave, in a margin for its discs.
  const Plane& prepare_coarse(const Executor& executor, int octave, double step);
  void build_coarse(const Executor& executor, const Plane& octave) const;

 private:
  Rect bounds_;
  std::vector<WorkPlane> halves_;
  Shrinker coarse_;
};

}  // namespace keen
