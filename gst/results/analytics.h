// The detection metas of GStreamer's analytics library, which came with 1.24.
#pragma once

#include <gst/gst.h>

#include "common/geometry.h"

#ifdef KEEN_HAVE_ANALYTICS
#include <gst/analytics/analytics.h>
#endif

namespace keen {

/// Does nothing where that library is missing. Nothing here gives a probability, so the confidence is 1.
inline void attach_detection([[maybe_unused]] GstBuffer* buffer, [[maybe_unused]] const char* label,
                             [[maybe_unused]] const Rect& box) {
#ifdef KEEN_HAVE_ANALYTICS
  GstAnalyticsRelationMeta* meta = gst_buffer_get_analytics_relation_meta(buffer);
  if (!meta) meta = gst_buffer_add_analytics_relation_meta(buffer);
  GstAnalyticsODMtd detection;
  if (!gst_analytics_relation_meta_add_od_mtd(meta, g_quark_from_string(label), box.x, box.y, box.width,
                                              box.height, 1, &detection))
    throw std::bad_alloc();
#endif
}

}  // namespace keen
