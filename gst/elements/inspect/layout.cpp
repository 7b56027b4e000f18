#include "gst/elements/inspect/layout.h"

namespace keen {
namespace {

StructurePtr record_of_mask(const Plane& mask, const Rect& region) {
  // As fine as a screen shows it.
  constexpr int kMaxCells = 512;
  const int side = ceil_div(std::max(region.width, region.height), kMaxCells);
  std::vector<uint8_t> cells;
  for (int y = 0; y < region.height; y += side) {
    for (int x = 0; x < region.width; x += side) cells.push_back(mask.row(std::min(y, mask.height - 1))[x]);
  }
  return Record("mask").set_box(region).set("cell-size", side).set_bytes("cells", cells).take();
}

}  // namespace

void InspectionLayout::configure(const InspectElementSettings& settings,
                                 const InspectElementSettings& before) {
  const bool other_mask = settings.mask_requests != before.mask_requests || settings.line_scan != is_web_;
  if (other_mask) mask_file_ = settings.mask.empty() ? nullptr : std::make_unique<MaskFile>(settings.mask);
  const bool other_zones =
      settings.job_file != job_ || (job_ && settings.pixel_millimetres() != pixel_millimetres_);
  if (other_mask || other_zones) region_ = {};
  job_ = settings.job_file;
  is_web_ = settings.line_scan;
  pixel_millimetres_ = settings.pixel_millimetres();
}

void InspectionLayout::fit(const Rect& frame, const Rect& region, InspectSettings& current) {
  if (frame != frame_ || region != region_) {
    const Rect area = mask_file_ ? mask_file_->area_for(frame, region, is_web_) : Rect{};
    // A web's frames may differ in height, and another mask would have its material measured again.
    if (!is_web_ || region.x != region_.x || region.width != region_.width) {
      mask_ = mask_file_ ? mask_file_->cut(area, is_web_) : nullptr;
      zones_ = job_ && !job_->zones.empty()
                   ? std::make_shared<const ZoneMap>(job_->zones, region, is_web_, pixel_millimetres_)
                   : nullptr;
      if (zones_) mask_ = zones_->added_to(mask_);
    }
    mask_record_ = mask_ ? record_of_mask(mask_->plane(), region) : nullptr;
    frame_ = frame, region_ = region;
  }
  current.mask = mask_;
  current.zones = zones_;
}

void InspectionLayout::describe(Record& record, const std::optional<AffineMap>& pose) const {
  if (mask_record_) record.set("mask", Record(StructurePtr(gst_structure_copy(mask_record_.get()))));
  if (!zones_) return;
  const AffineMap to_frame = about_centre(pose.value_or(AffineMap{}), region_);
  std::vector<Record> zones;
  for (const Zone& zone : zones_->zones()) {
    std::vector<Vec2> corners = zone.polygon;
    const double left = std::ranges::min(corners, {}, &Vec2::x).x,
                 right = std::ranges::max(corners, {}, &Vec2::x).x;
    if (is_web_) corners = {{left, 0}, {right, 0}, {right, 1.0 * frame_.height}, {left, 1.0 * frame_.height}};
    std::ranges::transform(corners, corners.begin(), to_frame);
    zones.push_back(
        Record("zone").set("name", zone.name.c_str()).set("ignore", zone.ignore).set("polygon", corners));
  }
  record.set("zones", std::move(zones));
}

}  // namespace keen
