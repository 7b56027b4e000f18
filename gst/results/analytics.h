// The detection metas of GStreamer's analytics library, which came with 1.24.
#pragma once

#include <gst/gst.h>

#include <utility>
#include <vector>

#include "common/geometry.h"

#ifdef KEEN_HAVE_ANALYTICS
#include <gst/analytics/analytics.h>
#endif

namespace keen {

/// These do nothing where that library is missing.
inline void attach_detection([[maybe_unused]] GstBuffer* buffer, [[maybe_unused]] const char* label,
                             [[maybe_unused]] const Rect& box, [[maybe_unused]] float confidence) {
#ifdef KEEN_HAVE_ANALYTICS
  GstAnalyticsRelationMeta* meta = gst_buffer_get_analytics_relation_meta(buffer);
  if (!meta) meta = gst_buffer_add_analytics_relation_meta(buffer);
  GstAnalyticsODMtd detection;
  if (!gst_analytics_relation_meta_add_od_mtd(meta, g_quark_from_string(label), box.x, box.y, box.width,
                                              box.height, confidence, &detection))
    throw std::bad_alloc();
#endif
}

/// Their labels and boxes.
inline std::vector<std::pair<GQuark, Rect>> detections_of([[maybe_unused]] GstBuffer* buffer) {
  std::vector<std::pair<GQuark, Rect>> detections;
#ifdef KEEN_HAVE_ANALYTICS
  GstAnalyticsRelationMeta* meta = gst_buffer_get_analytics_relation_meta(buffer);
  GstAnalyticsODMtd detection;
  for (gpointer state = nullptr;
       meta &&
       gst_analytics_relation_meta_iterate(meta, &state, gst_analytics_od_mtd_get_mtd_type(), &detection);) {
    Rect box;
    float confidence = 0;
    if (gst_analytics_od_mtd_get_location(&detection, &box.x, &box.y, &box.width, &box.height, &confidence))
      detections.emplace_back(gst_analytics_od_mtd_get_obj_type(&detection), box);
  }
#endif
  return detections;
}

inline bool is_detections_api([[maybe_unused]] GType api) {
#ifdef KEEN_HAVE_ANALYTICS
  return api == GST_ANALYTICS_RELATION_META_API_TYPE;
#else
  return false;
#endif
}

}  // namespace keen
