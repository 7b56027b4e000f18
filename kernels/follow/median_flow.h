#pragma once

#include <optional>

#include "kernels/follow/frame.h"

namespace keen {

/// Where a box has gone, by the median motion of the points in it that match both ways (Kalal, Mikolajczyk
/// and Matas, 2010). Nothing if too few do. It moves by whole pixels, on which back ends agree.
std::optional<SubpixelBox> median_flow(const FollowedFrame& frame, const SubpixelBox& box);

}  // namespace keen
