#pragma once

#include <span>

#include "common/results.h"

namespace keen {

/// The motion of the frame as a whole. It is right as long as over half of the tracks share it. The map is
/// in the frame's pixels, and is a similarity as the frame is shown.
Motion estimate_motion(std::span<const Track> tracks, Vec2 centre, double pixel_aspect = 1);

}  // namespace keen
