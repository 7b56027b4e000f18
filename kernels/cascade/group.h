#pragma once

#include "common/results.h"

namespace keen {

/// Merges windows of nearly one place and size, as OpenCV's groupRectangles does, and keeps the groups of
/// more than `min_neighbors`. With 0, every window stands by itself. Boxes are clipped to the frame.
std::vector<Detection> group_windows(const std::vector<Rect>& windows, int min_neighbors, const Rect& frame);

/// Where detections at different turns overlap, keeps the one with the most neighbours.
void merge_turns(std::vector<Detection>& detections);

}  // namespace keen
