#pragma once

#include "common/error.h"
#include "common/geometry.h"

namespace keen {

/// A region of interest, as users give it. A side of 0 reaches the frame's edge.
struct Roi {
  int roi_x = 0, roi_y = 0, roi_width = 0, roi_height = 0;

  /// Clipped to the frame. Throws if nothing is left.
  Rect region_in(const Rect& frame) const {
    const Rect asked{roi_x, roi_y, roi_width ? roi_width : frame.width,
                     roi_height ? roi_height : frame.height};
    const Rect region = intersection(asked, frame);
    if (region.empty()) {
      throw Error(Fault::settings, "the region at roi-x=", roi_x, " roi-y=", roi_y,
                  " lies outside the frame of ", frame.width, "x", frame.height);
    }
    return region;
  }
};

}  // namespace keen
