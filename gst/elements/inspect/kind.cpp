// How an inspection is reported and drawn.
#include <numbers>

#include "common/pixel_aspect.h"
#include "gst/base/element.h"
#include "gst/elements/inspect/record.h"

namespace keen {
namespace {

Severity severity_of(const GstStructure* record) {
  const std::string_view verdict = text_in(record, "verdict", "pass");
  return verdict == "pass"                               ? Severity::passed
         : verdict == "pending" || verdict == "teaching" ? Severity::pending
         : verdict == "fail"                             ? Severity::failed
                                                         : Severity::not_judged;
}

/// Transparent where the response is low, then yellow, and red from the threshold on.
void draw_heat(const Marker& marker, const GstStructure* heat) {
  const Rect area = box_of(heat);
  int side = 0;
  if (!gst_structure_get_int(heat, "cell-size", &side) || side < 1 || side > kMaxSide || area.empty()) return;
  const auto cells = bytes_in(heat, "cells");
  const auto columns = static_cast<size_t>(ceil_div(area.width, side));
  for (size_t i = 0; i < std::min(cells.size(), columns * ceil_div(area.height, side)); ++i) {
    const double warmth = std::min(1.0, (cells[i] - 56) / 72.0);
    const Rect cell{area.x + static_cast<int>(i % columns) * side,
                    area.y + static_cast<int>(i / columns) * side, side, side};
    if (warmth > 0)
      marker.tint(intersection(cell, area), {1, 1 - warmth * warmth, 0}, static_cast<int>(150 * warmth));
  }
}

/// Lines just outside the material, where it does not fill the frame.
void draw_span(const Marker& marker, const GstStructure* record) {
  int left = 0, width = 0;
  gst_structure_get(record, "inspected-x", G_TYPE_INT, &left, "inspected-width", G_TYPE_INT, &width, nullptr);
  if (width > 0 && width <= kMaxSide && left >= 0 && left <= kMaxSide)
    marker.span(left, left + width, kGreen);
}

AffineMap map_of(const GstStructure* pose) {
  const double angle = number_in(pose, "angle") * std::numbers::pi / 180;
  const AffineMap turn =
      AffineMap::of({}, Vec2{std::cos(angle), std::sin(angle)} * number_in(pose, "scale", 1));
  return AffineMap{{number_in(pose, "x"), number_in(pose, "y")}}.after(
      in_stored_pixels(turn, number_in(pose, "pixel-aspect", 1)));
}

/// Hatched, so that what lies under it still shows.
void draw_mask(const Marker& marker, const GstStructure* mask, const GstStructure* pose) {
  const Rect area = box_of(mask);
  int side = 0;
  if (!gst_structure_get_int(mask, "cell-size", &side) || side < 1 || side > kMaxSide || area.empty()) return;
  const auto cells = bytes_in(mask, "cells");
  const AffineMap move = pose ? map_of(pose) : AffineMap{};
  const AffineMap to_taught = about_centre(move.inverse(), area);
  marker.hatch(area, kBlue, [&](int x, int y) {
    const Vec2 place = to_taught({1.0 * x, 1.0 * y}) - Vec2{area.x - 0.5, area.y - 0.5};
    if (!(place.x >= 0 && place.x < area.width && place.y >= 0 && place.y < area.height)) return false;
    const size_t cell = static_cast<size_t>(place.y) / side * ceil_div(area.width, side) +
                        static_cast<size_t>(place.x) / side;
    return cell < cells.size() && cells[cell] != 0;
  });
}

void draw_inspection(const Drawing& drawing) {
  const auto& [marker, record, fits, memory] = drawing;
  if (const GstStructure* heat = part_in(record, "heat-map"); heat && fits) draw_heat(marker, heat);
  if (const GstStructure* mask = part_in(record, "mask"); mask && fits)
    draw_mask(marker, mask, part_in(record, "pose"));
  for (const GstStructure* zone : list_in(record, fits ? "zones" : ""))
    marker.polygon(vectors_in(zone, "polygon"), valid_utf8(text_in(zone, "name")), kBlue);
  if (fits) draw_span(marker, record);
  const auto defects = list_in(record, "defects");
  std::string text = take_string(g_ascii_strup(text_in(record, "verdict"), -1));
  if (!defects.empty())
    text += text_of(": ", defects.size(), flag_in(record, "truncated") ? "+" : "",
                    defects.size() > 1 ? " defects" : " defect");
  for (const char* cause : {"reason", "gap"}) {
    if (const char* reason = gst_structure_get_string(record, cause)) text += text_of(": ", reason);
  }
  const Severity severity = severity_of(record);
  marker.headline(text, severity == Severity::passed ? kGreen : severity == Severity::failed ? kRed : kAmber);
  // Weakest first, so that the strongest end up on top.
  for (size_t i = fits ? defects.size() : 0; i-- > 0;) {
    double score = 0;
    gst_structure_get_double(defects[i], "score", &score);
    marker.mark(box_of(defects[i]), i < kMaxLabels ? text_of(std::lround(score), "σ") : "",
                flag_in(defects[i], "tolerated") ? kAmber : kRed);
  }
}

}  // namespace

RecordKind inspection_kind() {
  return {.type = "keeninspect",
          .json_key = "inspection",
          .list = "defects",
          .item = "defect",
          .has_regions = true,
          .csv_columns = {"x",         "y",         "width",      "height",       "area",      "score",
                          "contrast",  "polarity",  "web-line",   "x-mm",         "y-mm",      "width-mm",
                          "height-mm", "area-mm2",  "crop",       "class",        "length",    "breadth",
                          "angle",     "length-mm", "breadth-mm", "repeat-lines", "repeat-mm", "found-by",
                          "zone",      "tolerated"},
          .csv_without_findings = {{"gap-line", "web-line"}},
          .csv_flags = {"relearned"},
          .csv_labels = {"threshold", "recipe-id", "job", "job-id"},
          .unreported = {"heat-map", "mask", "zones"},
          .totals_type = "keeninspect-totals",
          .severity = severity_of,
          .draw = draw_inspection};
}

}  // namespace keen
