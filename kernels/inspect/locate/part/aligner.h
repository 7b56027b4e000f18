// Finds a template in frames: near its taught pose, and failing that at any angle and size.
#pragma once

#include "kernels/inspect/locate/part/landmarks.h"
#include "kernels/inspect/locate/part/pyramid.h"

namespace keen {

class Aligner {
 public:
  /// This waits for the GPU.
  void install(const Executor& executor, const Landmarks& landmarks);
  /// `levels` and `fit` lie where the executor works. The tolerance is as `fit_of` takes it.
  void find(const Executor& executor, const Plane& levels, double tolerance, PartFit* fit);

 private:
  void install_wide(const Executor& executor, const Landmarks& landmarks);

  AlignJob narrow_, wide_;
  PartPyramid pyramid_;
  DeviceArray<float> figures_, scores_, narrow_ncc_;
  DeviceArray<Hypothesis> starts_;
  DeviceArray<int16_t> discs_;
  DeviceArray<Pose> disc_poses_, twins_;
  DeviceArray<int> offsets_;
};

}  // namespace keen
