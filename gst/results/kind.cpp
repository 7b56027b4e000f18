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
  gpointer state = nullptr;
  while (GstMeta* meta =
             gst_buffer_iterate_meta_filtered(buffer, &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE))
    id = std::max(id, reinterpret_cast<GstVideoRegionOfInterestMeta*>(meta)->id);
  return id + 1;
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
    auto* meta =
        gst_buffer_add_video_region_of_interest_meta(buffer, label, box.x, box.y, box.width, box.height);
    meta->id = id++;
    meta->parent_id = -1;
    gst_video_region_of_interest_meta_add_param(meta, gst_structure_copy(item));
    double confidence = 1;
    gst_structure_get_double(item, "confidence", &confidence);
    attach_detection(buffer, label, box, static_cast<float>(confidence));
  }
}

}  // namespace keen
