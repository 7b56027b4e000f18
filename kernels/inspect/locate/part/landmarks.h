// What a template is found by.
#pragma once

#include "kernels/inspect/locate/part/job.h"
#include "kernels/inspect/locate/part/outline.h"
#include "kernels/inspect/locate/part/pose_range.h"

namespace keen {

/// The picture of a good part, and how a frame's may differ from it.
struct TaughtPart {
  std::vector<Samples> channels;
  Samples weights;            ///< of its pixels, in Q15
  double edge_tolerance = 0;  ///< as `fit_of` takes it
  double max_strain = kMaxStrain;
  Outline outline;        ///< without one, it is looked for only near the taught pose
  bool is_loose = false;  ///< it may lie anywhere, so its belt is no part of it
  PoseRange accepted;
};

/// They lie on the host, and never change.
struct Landmarks {
  /// Pixels that have no weight, or that the mask ignores, have no say.
  Landmarks(const Executor& host, const TaughtPart& part, const Image* mask);
  Landmarks(const Landmarks&) = delete;
  Landmarks& operator=(const Landmarks&) = delete;

  Rect bounds, part_box;
  /// Those with no octaves are not searched with. They have no planes, and their points lie in `figures`.
  AlignJob narrow, wide;
  std::vector<float> figures;
  std::vector<int16_t> discs;
  std::vector<Pose> disc_poses, twins;
};

/// The samples of a disc, from its centre.
std::vector<Vector2<int>> disc_places();

}  // namespace keen
