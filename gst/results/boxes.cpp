#include "gst/results/boxes.h"

#include "common/error.h"
#include "gst/results/analytics.h"

namespace keen {
namespace {

/// Ours carry their item of the record, until `videoconvert` copies them without it.
bool has_item(GstVideoRegionOfInterestMeta* region) {
  return std::ranges::any_of(record_kinds(), [&](const RecordKind& kind) {
    const GstStructure* item =
        kind.has_regions ? gst_video_region_of_interest_meta_get_param(region, kind.item) : nullptr;
    return item && !box_of(item).empty();
  });
}

/// The boxes that the frame's records have given it regions for.
std::vector<LabelledBox> recorded_boxes(GstBuffer* buffer) {
  std::vector<LabelledBox> boxes;
  for (const auto& [element, record] : records_of(buffer)) {
    const RecordKind* kind = kind_of(record);
    if (!kind || !kind->has_regions) continue;
    for (const GstStructure* item : list_in(record, kind->list))
      boxes.push_back({label_of(record), intersection(box_of(item), box_of(record))});
  }
  return boxes;
}

/// Another detector's numbers may be anything, and sums of ours must not overflow.
Rect bounded(int x, int y, int width, int height) {
  const auto place = [](int64_t value) {
    return static_cast<int>(std::clamp<int64_t>(value, -kMaxSide, kMaxSide));
  };
  return {place(x), place(y), place(int64_t{x} + width) - place(x), place(int64_t{y} + height) - place(y)};
}

}  // namespace

BoxMetas box_metas_of(GstBuffer* buffer) {
  BoxMetas metas;
  auto& [foreign, ours] = metas;
  const auto labelled = [](GQuark label, const Rect& box) {
    return LabelledBox{label ? g_quark_to_string(label) : "", bounded(box.x, box.y, box.width, box.height)};
  };
  const std::vector<LabelledBox> recorded = recorded_boxes(buffer);
  gpointer state = nullptr;
  while (GstMeta* meta =
             gst_buffer_iterate_meta_filtered(buffer, &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE)) {
    auto* region = reinterpret_cast<GstVideoRegionOfInterestMeta*>(meta);
    const Rect box{static_cast<int>(region->x), static_cast<int>(region->y), static_cast<int>(region->w),
                   static_cast<int>(region->h)};
    const LabelledBox own = labelled(region->roi_type, box);
    (has_item(region) || std::ranges::count(recorded, own) > 0 ? ours : foreign).push_back(own);
  }
  // If our regions have outlived their record, the picture has been changed, and our detections are stale
  // too.
  if (!ours.empty() && records_of(buffer).empty()) return metas;
  for (const auto& [label, box] : detections_of(buffer)) {
    const LabelledBox detection = labelled(label, box);
    if (std::ranges::count(ours, detection) + std::ranges::count(foreign, detection) == 0)
      foreign.push_back(detection);
  }
  return metas;
}

void remove_boxes(GstBuffer* buffer) {
  for (const LabelledBox& box : box_metas_of(buffer).foreign) note_dropped_label(buffer, box.label);
  gst_buffer_foreach_meta(
      buffer,
      [](GstBuffer*, GstMeta** meta, gpointer) -> gboolean {
        const GType api = (*meta)->info->api;
        if (api == GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE || is_detections_api(api)) *meta = nullptr;
        return TRUE;
      },
      nullptr);
  std::vector<std::string> placed;
  for (const auto& [element, record] : records_of(buffer)) {
    if (!box_of(record).empty()) placed.emplace_back(element), note_dropped_label(buffer, label_of(record));
  }
  for (const std::string& element : placed) remove_record(buffer, element);
}

std::vector<Rect> BoxReader::read(GstBuffer* buffer, const std::string& label, const Rect& frame,
                                  bool assume_detector) {
  std::vector<Rect> boxes;
  const auto add = [&](const Rect& box) {
    if (!intersection(box, frame).empty() && std::ranges::find(boxes, box) == boxes.end())
      boxes.push_back(box);
  };
  bool given = false;
  std::string others;
  for (const auto& [element, record] : records_of(buffer)) {
    const RecordKind* kind = kind_of(record);
    if (const std::string own = label_of(record); own != label) {
      if (!own.empty()) others += text_of("; ", element, " gives \"", own, "\"");
      continue;
    }
    if (const Rect size = box_of(record); size != frame) {
      throw Error(Fault::format, "the \"", label, "\" boxes from ", element, " are for a frame of ",
                  size.width, "x", size.height, ", not ", frame.width, "x", frame.height,
                  "; scale, crop or flip before the analyser");
    }
    if (flag_in(record, "truncated"))
      throw Error(Fault::format, element, " found more \"", label,
                  "\" boxes than it may list; raise its limit");
    given = true;
    for (const GstStructure* item : list_in(record, kind ? kind->list : "objects")) {
      const Rect box = box_of(item);
      add(bounded(box.x, box.y, box.width, box.height));
    }
  }
  const BoxMetas metas = box_metas_of(buffer);
  for (const auto& [own, box] : metas.foreign) {
    if (own == label) add(box), foreign_label_ = label, given = true;
    if (const std::string note = text_of("; a meta gives \"", own, "\"");
        others.find(note) == std::string::npos)
      others += note;
  }
  if (given) return boxes;
  if (has_dropped_label(buffer, label) || std::ranges::count(metas.ours, label, &LabelledBox::label) > 0) {
    throw Error(Fault::format, "the frame has no record of \"", label,
                "\" boxes any more; put videoscale, videocrop, videoflip, keenstabilize or compositor before "
                "the analyser");
  }
  if (!assume_detector && foreign_label_ != label) {
    throw Error(Fault::format, "the frame has no record of \"", label,
                "\" boxes; put an analyser that gives them upstream, with no videoscale, videocrop, "
                "videoflip or compositor after it. For a detector that is not ours, and has found nothing "
                "yet, set assume-detector=true",
                others);
  }
  return boxes;
}

}  // namespace keen
