// Finds a template in frames.
#pragma once

#include "kernels/inspect/locate/part/job.h"

namespace keen {

/// The picture of a good part, and how a frame's may differ from it.
struct TaughtPart {
  std::vector<Samples> channels;
  Samples weights;            ///< of its pixels, in Q15
  double edge_tolerance = 0;  ///< as `fit_of` takes it
  double max_strain = kMaxStrain;
};

/// The points by which a template is found. They lie on the host, and never change.
struct Landmarks {
  /// Pixels that have no weight, or that the mask ignores, have no say.
  Landmarks(const Executor& host, const TaughtPart& part, const Image* mask);
  Landmarks(const Landmarks&) = delete;
  Landmarks& operator=(const Landmarks&) = delete;

  Rect bounds;
  double max_strain;
  std::vector<Octave> octaves;  ///< with no planes
  std::vector<float> figures;   ///< of all their points
};

class Aligner {
 public:
  /// This waits for the GPU.
  void install(const Executor& executor, const Landmarks& landmarks);
  /// `levels` and `fit` lie where the executor works. The tolerance is as `fit_of` takes it.
  void find(const Executor& executor, const Plane& levels, double tolerance, PartFit* fit);

 private:
  AlignJob job_;
  std::vector<WorkPlane> pyramid_;
  DeviceArray<float> figures_, scores_;
  DeviceArray<Hypothesis> starts_;
};

}  // namespace keen
