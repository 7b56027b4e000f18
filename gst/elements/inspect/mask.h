// Masks, which say what is not to be inspected.
#pragma once

#include <memory>
#include <string>

#include "common/image.h"

namespace keen {

/// One byte a pixel: 1 where the picture is neither black nor transparent.
Image read_mask(const std::string& path);

/// The part of a mask that a region uses: in line scan, one row. Throws if the mask does not suit the frame.
Rect mask_area(const Plane& mask, const Rect& frame, const Rect& region, bool line_scan);
/// Throws if nothing is left to inspect, or if in line scan the rows differ.
std::shared_ptr<const Image> cut_mask(const Plane& mask, const Rect& area, bool line_scan);

}  // namespace keen
