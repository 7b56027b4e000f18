#include "gst/results/boxes.h"

#include "common/error.h"
#include "gst/base/buffers.h"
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

/// The boxes that the frame's records have given it metas for, as they were and as they may have been scaled.
std::vector<LabelledBox> recorded_boxes(GstBuffer* buffer) {
  std::vector<LabelledBox> boxes;
  for (const auto& [element, record] : records_of(buffer)) {
    const RecordKind* kind = kind_of(record);
    if (!kind || !kind->has_regions) continue;
    for (const Rect& frame : {box_of(record), size_now(buffer, element)}) {
      for (const auto& [label, box] : boxes_in(record, frame))
        boxes.push_back({label, intersection(box, frame)});
    }
  }
  return boxes;
}

bool has(const std::vector<LabelledBox>& boxes, const LabelledBox& box) {
  return std::ranges::any_of(boxes, [&](const LabelledBox& other) { return are_alike(other, box); });
}

}  // namespace

bool still_holds(GstBuffer* buffer, const NamedRecord& named, const Rect& frame) {
  // Of an application's own record nothing is known but its size.
  return (kind_of(named.record) ? size_now(buffer, named.element) : box_of(named.record)) == frame;
}

std::vector<LabelledBox> boxes_in(const GstStructure* record, const Rect& frame) {
  const Rect size = box_of(record);
  const RecordKind* kind = kind_of(record);
  std::vector<LabelledBox> boxes;
  if (size.empty() || frame.empty()) return boxes;
  for (const GstStructure* item : list_in(record, kind ? kind->list : "objects")) {
    const Rect box = bounded(box_of(item));
    const auto scaled = [](int place, int from, int to) {
      return std::clamp(1.0 * place * to / from, -1.0 * kMaxSide, 1.0 * kMaxSide);
    };
    const auto left = static_cast<int>(std::floor(scaled(box.x, size.width, frame.width))),
               top = static_cast<int>(std::floor(scaled(box.y, size.height, frame.height)));
    boxes.push_back(
        {text_in(item, "label", label_of(record)),
         {left, top, static_cast<int>(std::ceil(scaled(box.right(), size.width, frame.width))) - left,
          static_cast<int>(std::ceil(scaled(box.bottom(), size.height, frame.height))) - top}});
  }
  return boxes;
}

BoxMetas box_metas_of(GstBuffer* buffer) {
  BoxMetas metas;
  auto& [foreign, ours] = metas;
  std::optional<std::vector<LabelledBox>> recorded;
  const auto is_recorded = [&](const LabelledBox& box) {
    if (!recorded) recorded = recorded_boxes(buffer);
    return has(*recorded, box);
  };
  for (auto* region : regions_of(buffer)) {
    const LabelledBox own{region->roi_type ? g_quark_to_string(region->roi_type) : "", box_of(*region)};
    (has_item(region) || is_recorded(own) ? ours : foreign).push_back(own);
  }
  // If our regions have outlived their record, the picture has been changed, and our detections are stale
  // too.
  if (!ours.empty() && records_of(buffer).empty()) return metas;
  for (const LabelledBox& detection : detections_of(buffer)) {
    if (!has(ours, detection) && !has(foreign, detection) && !is_recorded(detection))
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
        if (api == GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE || api == detections_api()) *meta = nullptr;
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
  if (!kHaveAnalytics && detections_api() != 0 && gst_buffer_get_meta(buffer, detections_api())) {
    throw Error(Fault::format,
                "the frame has GstAnalytics detections, which this build of gst-keen cannot read; install "
                "libgstreamer-plugins-bad1.0-dev, and build it again");
  }
  // A detection that has a region meta too is not lost.
  if (const size_t erased = erased_detections(buffer); erased > 0 && erased > regions_of(buffer).size()) {
    throw Error(
        Fault::format,
        "the frame's GstAnalytics detections were erased when an element copied it, which is a fault of "
        "this GStreamer; link this element straight after the detector");
  }
  for (const auto& [element, record] : records_of(buffer)) {
    if (const std::string own = label_of(record); own != label) {
      if (!own.empty()) others += text_of("; ", element, " gives \"", own, "\"");
      continue;
    }
    if (const Rect size = box_of(record); !still_holds(buffer, {element, record}, frame)) {
      throw Error(
          Fault::format, "the \"", label, "\" boxes from ", element, " are for a frame of ", size.width, "x",
          size.height,
          ", which has since been cropped, flipped or given another shape; do that before the analyser");
    }
    if (flag_in(record, "truncated"))
      throw Error(Fault::format, element, " found more \"", label,
                  "\" boxes than it may list; raise its limit");
    given = true;
    for (const LabelledBox& own : boxes_in(record, frame)) add(own.box);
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
                "\" boxes any more; put videocrop, videoflip, keenstabilize or compositor before "
                "the analyser");
  }
  if (!assume_detector && foreign_label_ != label) {
    throw Error(Fault::format, "the frame has no record of \"", label,
                "\" boxes; put an analyser that gives them upstream, with no videocrop, "
                "videoflip or compositor after it. For a detector that is not ours, and has found nothing "
                "yet, set assume-detector=true",
                others);
  }
  return boxes;
}

}  // namespace keen
