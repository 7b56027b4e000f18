#pragma once

#include "kernels/follow/views.h"

namespace keen {

/// Room for one thread's work on a patch.
struct PatchScratch {
  std::vector<float> grid, between, response;
};

/// What the followers of a stream share, because allocating and freeing stall a GPU.
struct FollowScratch {
  ViewList views;
  std::vector<PatchScratch> patches = std::vector<PatchScratch>(1);
  DeviceArray<Feature> features{Placement::pinned_host};
};

/// A frame, and the flow that leads to it from the one before. `flow` is null if there was none.
struct FollowedFrame {
  const Executor& executor;
  const ImagePyramid& pyramid;
  OpticalFlow* flow;
  FollowScratch& scratch;
  LumaSource source;  ///< for its colour, if it has any

  Rect bounds() const { return pyramid.luma.levels().bounds(); }
  /// Calls `body` with the frame before, which is borrowed from the flow.
  void with_previous(const auto& body) const {
    ImagePyramid previous;
    flow->advance(previous);
    body(FollowedFrame{executor, previous, nullptr, scratch});
    flow->advance(previous);
  }
};

/// Enough that the largest object is shrunk without aliasing.
inline int pyramid_levels_for(const Rect& frame) {
  return std::clamp(bits_in(std::min(frame.width, frame.height) / 16), 1, kMaxLevels);
}

}  // namespace keen
