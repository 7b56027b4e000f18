#include "gst/results/analytics.h"

#include "gst/base/handles.h"

#ifdef KEEN_HAVE_ANALYTICS
#include <gst/analytics/analytics.h>
#endif

namespace keen {

#ifdef KEEN_HAVE_ANALYTICS
namespace {

/// With their ids.
std::vector<std::pair<guint, LabelledBox>> detections_in(GstAnalyticsRelationMeta* meta) {
  std::vector<std::pair<guint, LabelledBox>> all;
  GstAnalyticsODMtd detection;
  for (gpointer state = nullptr;
       meta &&
       gst_analytics_relation_meta_iterate(meta, &state, gst_analytics_od_mtd_get_mtd_type(), &detection);) {
    Rect box;
    float confidence = 0;
    const char* label = g_quark_to_string(gst_analytics_od_mtd_get_obj_type(&detection));
    if (gst_analytics_od_mtd_get_location(&detection, &box.x, &box.y, &box.width, &box.height, &confidence))
      all.push_back({detection.id, {label ? label : "", bounded(box)}});
  }
  return all;
}

}  // namespace

void attach_detection(GstBuffer* buffer, const LabelledBox& found, float confidence,
                      std::optional<uint64_t> track) {
  GstAnalyticsRelationMeta* meta = gst_buffer_get_analytics_relation_meta(buffer);
  if (!meta) meta = gst_buffer_add_analytics_relation_meta(buffer);
  const auto check = [](gboolean added) {
    if (!added) throw std::bad_alloc();
  };
  const auto earlier = detections_in(track ? meta : nullptr);
  const auto same =
      std::ranges::find_if(earlier, [&](const auto& other) { return are_alike(other.second, found); });
  GstAnalyticsODMtd detection{same == earlier.end() ? 0 : same->first, meta};
  if (const auto [x, y, width, height] = found.box; same == earlier.end())
    check(gst_analytics_relation_meta_add_od_mtd(meta, g_quark_from_string(found.label.c_str()), x, y, width,
                                                 height, confidence, &detection));
  if (!track) return;
  GstAnalyticsTrackingMtd tracking;
  check(gst_analytics_relation_meta_add_tracking_mtd(meta, *track, GST_CLOCK_TIME_NONE, &tracking));
  check(gst_analytics_relation_meta_set_relation(meta, GST_ANALYTICS_REL_TYPE_RELATE_TO, detection.id,
                                                 tracking.id));
}

std::vector<LabelledBox> detections_of(GstBuffer* buffer) {
  std::vector<LabelledBox> boxes;
  for (const auto& [id, box] : detections_in(gst_buffer_get_analytics_relation_meta(buffer)))
    boxes.push_back(box);
  return boxes;
}

size_t erased_detections(GstBuffer* buffer) {
  // Where copies work, an empty entry is only a box that was cropped away.
  static const bool copies_erase = [] {
    const BufferPtr trial(gst_buffer_new());
    attach_detection(trial.get(), {"trial", {0, 0, 1, 1}}, 1);
    return detections_of(BufferPtr(gst_buffer_copy(trial.get())).get()).empty();
  }();
  GstAnalyticsRelationMeta* meta = copies_erase ? gst_buffer_get_analytics_relation_meta(buffer) : nullptr;
  size_t count = 0;
  GstAnalyticsMtd entry;
  for (gpointer state = nullptr;
       meta && gst_analytics_relation_meta_iterate(meta, &state, GST_ANALYTICS_MTD_TYPE_ANY, &entry);)
    count += gst_analytics_mtd_get_mtd_type(&entry) == 0 ? 1 : 0;
  return count;
}
#else
void attach_detection(GstBuffer* /*buffer*/, const LabelledBox& /*found*/, float /*confidence*/,
                      std::optional<uint64_t> /*track*/) {}
std::vector<LabelledBox> detections_of(GstBuffer* /*buffer*/) { return {}; }
size_t erased_detections(GstBuffer* /*buffer*/) { return 0; }
#endif

}  // namespace keen
