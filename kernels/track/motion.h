#pragma once

#include <span>

#include "common/results.h"

namespace keen {

/// The motion of the frame as a whole. It is right as long as over half of the tracks share it.
Motion estimate_motion(std::span<const Track> tracks, Vec2 centre);

}  // namespace keen
