#include "gst/results/metas.h"

#include <gst/video/video.h>

#include "gst/base/element.h"

namespace keen {
namespace {

constexpr const char* kResults = "KeenResults";
constexpr const char* kSource = "KeenSource";
constexpr const char* kDropped = "KeenDropped";
/// Has a size for each record. Results outlive a flip or a crop, since a verdict must not be lost. This does
/// not.
constexpr const char* kSizes = "KeenSizes";

GstStructure* structure_in(GstBuffer* buffer, const char* meta_name) {
  GstCustomMeta* meta = gst_buffer_get_custom_meta(buffer, meta_name);
  return meta ? gst_custom_meta_get_structure(meta) : nullptr;
}

GstStructure* ensure_structure(GstBuffer* buffer, const char* meta_name) {
  if (!structure_in(buffer, meta_name)) gst_buffer_add_custom_meta(buffer, meta_name);
  return structure_in(buffer, meta_name);
}

void set_size(GstBuffer* buffer, const char* element, const Rect& size) {
  gst_structure_set(ensure_structure(buffer, kSizes), element, G_TYPE_UINT64,
                    uint64_t{1} * size.width << 32 | size.height, nullptr);
}

/// A scaler that changes the shape of the picture may have added borders.
bool keeps_shape(const GstVideoMetaTransform& scaling) {
  const auto shape = [](const GstVideoInfo& info) {
    return 1.0 * info.width * info.par_n / info.height / info.par_d;
  };
  const GstVideoInfo& out = *scaling.out_info;
  return std::abs(shape(out) / shape(*scaling.in_info) - 1) * std::min(out.width, out.height) <= 2;
}

gboolean carry_sizes(GstBuffer* to, GstCustomMeta* meta, GstBuffer* from, GQuark type, gpointer data,
                     gpointer /*unused*/) {
  const auto* scaling =
      GST_VIDEO_META_TRANSFORM_IS_SCALE(type) ? static_cast<GstVideoMetaTransform*>(data) : nullptr;
  if (scaling ? !keeps_shape(*scaling) : !GST_META_TRANSFORM_IS_COPY(type)) return FALSE;
  const auto size_of = [](const GstVideoInfo* info) { return Rect{0, 0, info->width, info->height}; };
  const GstStructure* sizes = gst_custom_meta_get_structure(meta);
  for (int i = 0; i < gst_structure_n_fields(sizes); ++i) {
    const char* element = gst_structure_nth_field_name(sizes, i);
    if (const Rect size = size_now(from, element); !scaling || size == size_of(scaling->in_info))
      set_size(to, element, scaling ? size_of(scaling->out_info) : size);
  }
  return TRUE;
}

}  // namespace

void register_metas() {
  static const gchar* video[] = {GST_META_TAG_VIDEO_STR, nullptr};
  static const gchar* placed[] = {GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_SIZE_STR,
                                  GST_META_TAG_VIDEO_ORIENTATION_STR, nullptr};
  static const gchar* untagged[] = {nullptr};
  // A file's name stays true whatever is done to the picture, so it is copied whatever the transform.
  const auto copy_name = [](GstBuffer* to, GstCustomMeta*, GstBuffer* from, GQuark, gpointer,
                            gpointer) -> gboolean {
    if (const char* name = source_name_of(from)) attach_source_name(to, name);
    return TRUE;
  };
  if (!gst_meta_get_info(kResults)) gst_meta_register_custom(kResults, video, nullptr, nullptr, nullptr);
  if (!gst_meta_get_info(kSizes)) gst_meta_register_custom(kSizes, placed, carry_sizes, nullptr, nullptr);
  if (!gst_meta_get_info(kDropped)) gst_meta_register_custom(kDropped, untagged, nullptr, nullptr, nullptr);
  if (!gst_meta_get_info(kSource)) gst_meta_register_custom(kSource, untagged, copy_name, nullptr, nullptr);
}

void attach_record(GstBuffer* buffer, const std::string& element, StructurePtr record) {
  GstStructure* results = ensure_structure(buffer, kResults);
  // Elements in different bins may share a name, and neither's verdict may be lost.
  std::string key = valid_utf8(element);
  for (int number = 2; gst_structure_has_field(results, key.c_str()); ++number)
    key = text_of(valid_utf8(element), "-", number);
  if (const Rect size = box_of(record.get()); !size.empty()) set_size(buffer, key.c_str(), size);
  GValue value = value_of(std::move(record));
  gst_structure_take_value(results, key.c_str(), &value);
}

void remove_record(GstBuffer* buffer, const std::string& element) {
  gst_structure_remove_field(ensure_structure(buffer, kResults), element.c_str());
}

Rect size_now(GstBuffer* buffer, const char* element) {
  guint64 size = 0;
  if (const GstStructure* sizes = structure_in(buffer, kSizes))
    gst_structure_get_uint64(sizes, element, &size);
  return {0, 0, static_cast<int>(size >> 32), static_cast<int>(size & G_MAXUINT32)};
}

void note_dropped_label(GstBuffer* buffer, const std::string& label) {
  gst_structure_set(ensure_structure(buffer, kDropped), label.c_str(), G_TYPE_BOOLEAN, TRUE, nullptr);
}

bool has_dropped_label(GstBuffer* buffer, const std::string& label) {
  const GstStructure* dropped = structure_in(buffer, kDropped);
  return dropped && gst_structure_has_field(dropped, label.c_str());
}

void attach_source_name(GstBuffer* buffer, const std::string& name) {
  gst_structure_set(ensure_structure(buffer, kSource), "location", G_TYPE_STRING, valid_utf8(name).c_str(),
                    nullptr);
}

std::vector<NamedRecord> records_of(GstBuffer* buffer) {
  std::vector<NamedRecord> records;
  const GstStructure* results = structure_in(buffer, kResults);
  for (int i = 0; results && i < gst_structure_n_fields(results); ++i) {
    const char* element = gst_structure_nth_field_name(results, i);
    if (const GstStructure* record = part_in(results, element)) records.push_back({element, record});
  }
  return records;
}

std::vector<GstVideoRegionOfInterestMeta*> regions_of(GstBuffer* buffer) {
  std::vector<GstVideoRegionOfInterestMeta*> regions;
  gpointer state = nullptr;
  while (GstMeta* meta =
             gst_buffer_iterate_meta_filtered(buffer, &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE))
    regions.push_back(reinterpret_cast<GstVideoRegionOfInterestMeta*>(meta));
  return regions;
}

const char* source_name_of(GstBuffer* buffer) {
  const GstStructure* source = structure_in(buffer, kSource);
  return source ? gst_structure_get_string(source, "location") : nullptr;
}

GstEvent* new_results_event(const std::string& element, const GstStructure* record) {
  return gst_event_new_custom(
      GST_EVENT_CUSTOM_DOWNSTREAM,
      gst_structure_new(kResults, valid_utf8(element).c_str(), GST_TYPE_STRUCTURE, record, nullptr));
}

std::optional<NamedRecord> record_in(GstEvent* event) {
  const GstStructure* results =
      gst_event_has_name(event, kResults) ? gst_event_get_structure(event) : nullptr;
  if (!results || gst_structure_n_fields(results) == 0) return {};
  const char* element = gst_structure_nth_field_name(results, 0);
  if (const GstStructure* record = part_in(results, element)) return NamedRecord{element, record};
  return {};
}

}  // namespace keen
