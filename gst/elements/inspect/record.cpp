#include "gst/elements/inspect/record.h"

#include "common/pixel_aspect.h"
#include "gst/base/element.h"
#include "kernels/inspect/group/defects.h"

namespace keen {
namespace {

constexpr const char* kClasses[] = {"spot", "scratch", "streak", "blotch", "colour"};

Rect in_frame(const Rect& box, const Rect& region) { return box.moved(region.x, region.y); }

Record record_of(const Defect& defect, const RecordOptions& options, bool web) {
  const Rect box = in_frame(defect.box, options.region);
  Record record = Record("defect")
                      .set_box(box)
                      .set("area", defect.area)
                      .set("score", defect.score)
                      .set("contrast", defect.contrast)
                      .set("polarity", defect.bright ? "bright" : "dark");
  const Axes axes = defect.footprint.axes();
  // Where pixels are not square, the defect lies otherwise on the material than in the picture.
  const double angle = defect.footprint.axes({options.pixel_aspect, 1}).degrees;
  record.set("class", kClasses[static_cast<int>(class_of(defect))])
      .set("length", axes.length)
      .set("breadth", axes.breadth)
      .set("angle", angle);
  record.set("found-by", std::string(defect.found_by).c_str());
  if (defect.repeat_lines > 0) record.set("repeat-lines", defect.repeat_lines);
  if (defect.zone >= 0) record.set("zone", options.zones->zones()[defect.zone].name.c_str());
  if (defect.tolerated) record.set("tolerated", true);
  const uint64_t web_line = options.first_line + defect.web_line;
  if (web) record.set("web-line", web_line).set("continues", defect.continues);
  if (const Vec2 mm = options.millimetres; mm.x > 0) {
    record.set("x-mm", box.x * mm.x)
        .set("y-mm", (web ? static_cast<double>(web_line) : box.y) * mm.y)
        .set("width-mm", box.width * mm.x)
        .set("height-mm", box.height * mm.y)
        .set("area-mm2", defect.area * mm.x * mm.y);
    const Axes real = defect.footprint.axes(mm);
    record.set("length-mm", real.length).set("breadth-mm", real.breadth);
    if (defect.repeat_lines > 0) record.set("repeat-mm", defect.repeat_lines * mm.y);
  }
  if (options.crops && defect.crop)
    record.set("crop", valid_utf8(options.crops->write(defect.crop->plane())).c_str());
  return record;
}

Record record_of(const Inspection& inspection, const RecordOptions& options, bool web) {
  std::vector<Record> defects;
  defects.reserve(inspection.defects.size());
  for (const Defect& defect : inspection.defects) defects.push_back(record_of(defect, options, web));
  const Rect inspected =
      inspection.inspected.empty() ? Rect{} : in_frame(inspection.inspected, options.region);
  Record record = Record("keeninspect")
                      .set("verdict", kVerdictNames[static_cast<int>(inspection.verdict)])
                      .set("lattice", inspection.lattice.vectors())
                      .set("truncated", inspection.truncated)
                      .set("noise", inspection.noise)
                      .set("inspected-x", inspected.x)
                      .set("inspected-width", inspected.width)
                      .set("score", inspection.score)
                      .set("defects", std::move(defects));
  if (!inspection.method.empty()) record.set("method", std::string(inspection.method).c_str());
  if (const auto& pose = inspection.pose) {
    Record reported = Record("pose")
                          .set("x", pose->origin.x)
                          .set("y", pose->origin.y)
                          .set("angle", as_shown(*pose, options.pixel_aspect).degrees())
                          .set("scale", pose->scale());
    if (options.pixel_aspect != 1) reported.set("pixel-aspect", options.pixel_aspect);
    record.set("pose", std::move(reported));
  }
  if (inspection.fails_up_to) record.set("fails-up-to", *inspection.fails_up_to);
  if (inspection.relearned) record.set("relearned", true);
  if (inspection.reason != Reason::none)
    record.set("reason", kReasonNames[static_cast<int>(inspection.reason)]);
  if (const HeatMap& heat = inspection.heat; !heat.cells.empty()) {
    record.set("heat-map", Record("heat-map")
                               .set_box(in_frame(heat.area, options.region))
                               .set("cell-size", kCellSide)
                               .set_bytes("cells", heat.cells));
  }
  return record;
}

}  // namespace

Record record_of(const Inspection& inspection, const RecordOptions& options) {
  return record_of(inspection, options, false);
}

Record record_of(const WebReport& report, const Gap& gap, const RecordOptions& options) {
  Record record = record_of(report, options, true)
                      .set("first-line", options.first_line + report.first_line)
                      .set("inspected-through", options.first_line + report.inspected_through);
  if (gap.cause) record.set("gap", gap.cause).set("gap-line", options.first_line + gap.line);
  return record;
}

Record record_of_teaching(const Recipe& recipe) {
  const TeachingReport& report = recipe.teaching;
  std::vector<Record> pictures, faults;
  int variants = 1;
  for (const TeachingReport::Picture& picture : report.pictures) {
    pictures.push_back(
        Record("picture").set("name", valid_utf8(picture.name).c_str()).set("odd", picture.is_odd));
    if (picture.score >= 0) pictures.back().set("score", picture.score);
    if (picture.variant > 0) pictures.back().set("variant", picture.variant);
    variants = std::max(variants, picture.variant);
  }
  for (const auto [size, contrast] : report.sensitivity) {
    if (contrast > 0) faults.push_back(Record("fault").set("size", size).set("contrast", contrast));
  }
  return Record("keeninspect-taught")
      .set("method", recipe.method().name)
      .set("features", recipe.models.size() > 1)
      .set("frames", recipe.camera.taught_frames)
      .set("unlike",
           static_cast<int>(std::ranges::count(report.pictures, true, &TeachingReport::Picture::is_odd)))
      .set("variants", variants)
      .set("sensitivity", std::move(faults))
      .set("estimate", report.is_estimate)
      .set("pictures", std::move(pictures));
}

void Totals::add(const Inspection& inspection) {
  ++verdicts_[static_cast<int>(inspection.verdict)];
  defects_ += inspection.defects.size();
  truncated_ += inspection.truncated;
  relearned_ += inspection.relearned;
}

Record Totals::record() const {
  Record record = Record("keeninspect-totals").set("frames", frames_);
  for (size_t i = 0; i < verdicts_.size(); ++i) record.set(kVerdictNames[i], verdicts_[i]);
  return record.set("defects", defects_)
      .set("truncated", truncated_)
      .set("relearned", relearned_)
      .set("web-lines", static_cast<uint64_t>(lines_));
}

}  // namespace keen
