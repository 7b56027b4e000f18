#pragma once

#include <optional>

#include "kernels/follow/views.h"

namespace keen {

/// A frame, and the flow that leads to it from the one before. `flow` is null if there was none.
struct FollowedFrame {
  const Executor& executor;
  const ImagePyramid& pyramid;
  OpticalFlow* flow;

  Rect bounds() const { return pyramid.luma.levels().bounds(); }
};

/// Enough that the largest object is shrunk without aliasing.
int pyramid_levels_for(const Rect& frame);

/// Where a box has gone, by the median motion of the points in it that match both ways (Kalal, Mikolajczyk
/// and Matas, 2010). Nothing if too few do. It moves by whole pixels, on which back ends agree.
std::optional<FineBox> median_flow(const FollowedFrame& frame, const FineBox& box,
                                   DeviceArray<Feature>& features);

}  // namespace keen
