#include "gst/results/kind.h"

#include "gst/results/analytics.h"

namespace keen {
namespace {

std::vector<RecordKind>& registered_kinds() {
  static auto* const kinds = new std::vector<RecordKind>;  // an element may outlive static destructors
  return *kinds;
}

/// Higher than the id of every region that the buffer has.
int next_region_id(GstBuffer* buffer) {
  int id = 0;
  for (const auto* region : regions_of(buffer)) id = std::max(id, region->id);
  return id + 1;
}

GstVideoRegionOfInterestMeta* find_region(GstBuffer* buffer, const char* label, const Rect& box,
                                          const Rect& frame) {
  for (auto* region : regions_of(buffer)) {
    if (region->roi_type == g_quark_from_string(label) &&
        are_alike(intersection(box_of(*region), frame), box))
      return region;
  }
  return nullptr;
}

void add_fields(GstVideoRegionOfInterestMeta* region, const GstStructure* item) {
  GstStructure* own = gst_video_region_of_interest_meta_get_param(region, gst_structure_get_name(item));
  if (!own) return gst_video_region_of_interest_meta_add_param(region, gst_structure_copy(item));
  for (int i = 0; i < gst_structure_n_fields(item); ++i) {
    if (const char* field = gst_structure_nth_field_name(item, i); !gst_structure_has_field(own, field))
      gst_structure_set_value(own, field, gst_structure_get_value(item, field));
  }
}

}  // namespace

void register_record_kind(RecordKind kind) {
  if (!kind_of(Record(kind.type).get())) registered_kinds().push_back(std::move(kind));
}

const std::vector<RecordKind>& record_kinds() { return registered_kinds(); }

const RecordKind* kind_of(const GstStructure* record) {
  for (const RecordKind& kind : record_kinds()) {
    if (gst_structure_has_name(record, kind.type)) return &kind;
  }
  return nullptr;
}

const char* label_of(const GstStructure* record) {
  const RecordKind* kind = kind_of(record);
  return text_in(record, "label", kind && kind->has_regions ? kind->item : "");
}

void draw_labelled_boxes(const Drawing& drawing) {
  if (!drawing.fits) return;
  const auto items = list_in(drawing.record, kind_of(drawing.record)->list);
  for (const GstStructure* item : items)
    drawing.marker.mark(box_of(item),
                        items.size() <= kMaxLabels ? text_in(item, "label", label_of(drawing.record)) : "",
                        kBlue);
}

void attach_regions(GstBuffer* buffer, const GstStructure* record) {
  const RecordKind* kind = kind_of(record);
  if (!kind || !kind->has_regions) return;
  int id = next_region_id(buffer);
  for (const GstStructure* item : list_in(record, kind->list)) {
    // In line scan a box may lie partly or wholly in earlier frames.
    const Rect box = intersection(box_of(item), box_of(record));
    if (box.empty()) continue;
    const char* label = text_in(item, "label", label_of(record));
    const bool is_passed_on = number_in(item, "unconfirmed", -1) == 0;
    auto* region = is_passed_on ? find_region(buffer, label, box, box_of(record)) : nullptr;
    if (!region) {
      region =
          gst_buffer_add_video_region_of_interest_meta(buffer, label, box.x, box.y, box.width, box.height);
      region->id = id++;
      region->parent_id = -1;
    }
    add_fields(region, item);
    guint64 track = 0;
    attach_detection(buffer, {label, box}, static_cast<float>(number_in(item, "confidence", 1)),
                     gst_structure_get_uint64(item, "id", &track) ? std::optional(track) : std::nullopt);
  }
}

}  // namespace keen
