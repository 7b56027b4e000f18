// Describes what a box holds, in three ways that change little with the light.
#pragma once

#include "kernels/follow/features.h"

namespace keen {

enum Cue : uint8_t {
  kShapeCue,   ///< histograms of gradients
  kToneCue,    ///< for each of four bands, a histogram of the levels over their mean
  kColourCue,  ///< for the top and the bottom, a histogram of the colour differences over the level
  kCues
};

/// Each has a length of 1. A histogram holds the roots of its shares, so that the product of two is their
/// Bhattacharyya coefficient. The colour is empty if the frame has none.
using Appearance = std::array<Floats, kCues>;

/// The boxes share one trip to a GPU.
std::vector<Appearance> appearances_of(const FollowedFrame& frame, std::span<const SubpixelBox> boxes);

}  // namespace keen
