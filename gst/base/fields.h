// The pictures that a frame holds: itself, or two fields on alternate rows.
#pragma once

#include <vector>

#include "gst/base/formats.h"

namespace keen {

/// Every `row_step`th row from `first_row` on, in each plane.
struct Field {
  int first_row = 0, row_step = 1;

  Plane of(Plane plane) const {
    plane.data = plane.row(first_row);
    plane.height = ceil_div(plane.height - first_row, row_step);
    plane.stride *= row_step;
    return plane;
  }
  /// From its own rows to the plane's.
  AffineMap to_plane() const { return {{0, 1.0 * first_row}, {1, 0}, {0, 1.0 * row_step}}; }
};

/// Whether any frame of this format may have fields. Each needs a row of subsampled chroma.
inline bool may_have_fields(const VideoFormat& format) {
  return GST_VIDEO_INFO_IS_INTERLACED(&format.info) && format.height() >= 4;
}

/// In the order in which they were taken.
inline std::vector<Field> fields_of(const VideoFormat& format, GstBuffer* frame) {
  const bool mixed = GST_VIDEO_INFO_INTERLACE_MODE(&format.info) == GST_VIDEO_INTERLACE_MODE_MIXED;
  if (!may_have_fields(format) || (mixed && !GST_BUFFER_FLAG_IS_SET(frame, GST_VIDEO_BUFFER_FLAG_INTERLACED)))
    return {Field{}};
  const bool top_first = GST_VIDEO_INFO_FIELD_ORDER(&format.info) == GST_VIDEO_FIELD_ORDER_TOP_FIELD_FIRST ||
                         GST_BUFFER_FLAG_IS_SET(frame, GST_VIDEO_BUFFER_FLAG_TFF);
  return {{top_first ? 0 : 1, 2}, {top_first ? 1 : 0, 2}};
}

}  // namespace keen
