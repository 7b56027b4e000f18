#include "kernels/inspect/decide/zones.h"

#include <algorithm>
#include <cassert>
#include <span>

#include "common/error.h"

namespace keen {
namespace {

/// Where the polygon's sides cross a row, from left to right.
std::vector<double> crossings(std::span<const Vec2> polygon, double y) {
  std::vector<double> places;
  for (Vec2 from = polygon.back(); const Vec2 to : polygon) {
    if ((from.y <= y) != (to.y <= y))
      places.push_back(from.x + (to.x - from.x) * (y - from.y) / (to.y - from.y));
    from = to;
  }
  std::ranges::sort(places);
  return places;
}

}  // namespace

ZoneMap::ZoneMap(std::vector<Zone> zones, const Rect& region, bool is_web, Vec2 pixel_millimetres)
    : zones_(std::move(zones)),
      is_web_(is_web),
      pixel_millimetres_(pixel_millimetres),
      labels_(region.width, is_web ? 1 : region.height) {
  assert(zones_.size() <= kMaxZones);
  const Plane& labels = labels_.plane();
  std::fill_n(labels.data, labels.span_bytes(), 0);
  const auto column = [&](double x) {
    return static_cast<int>(std::clamp(std::ceil(x) - region.x, 0.0, 1.0 * region.width));
  };
  for (uint8_t label = 1; const Zone& zone : zones_) {
    const auto [left, right] = std::ranges::minmax(zone.polygon, {}, &Vec2::x);
    bool covers = false;
    for (int y = 0; y < labels.height; ++y) {
      const std::vector<double> ends =
          is_web ? std::vector{left.x, right.x} : crossings(zone.polygon, region.y + y);
      for (size_t i = 0; i < ends.size(); i += 2) {
        std::fill(labels.row(y) + column(ends[i]), labels.row(y) + column(ends[i + 1]), label);
        covers |= column(ends[i]) < column(ends[i + 1]);
      }
    }
    if (!covers)
      throw Error(Fault::settings, "the zone \"", zone.name, "\" covers nothing of the frame or region");
    ++label;
  }
}

std::shared_ptr<const Image> ZoneMap::added_to(std::shared_ptr<const Image> mask) const {
  if (std::ranges::none_of(zones_, &Zone::ignore)) return mask;
  const Plane& labels = labels_.plane();
  auto both = std::make_shared<Image>(labels.width, labels.height);
  bool any_inspected = false;
  for (int y = 0; y < labels.height; ++y) {
    for (int x = 0; x < labels.width; ++x) {
      const int label = labels.row(y)[x];
      const bool ignored = (label > 0 && zones_[label - 1].ignore) || (mask && mask->plane().row(y)[x] != 0);
      both->plane().row(y)[x] = ignored ? 1 : 0;
      any_inspected |= !ignored;
    }
  }
  if (!any_inspected) throw Error(Fault::settings, "the zones leave nothing to inspect");
  return both;
}

bool ZoneMap::has_rules() const {
  return std::ranges::any_of(zones_, [](const Zone& zone) { return zone.threshold || zone.tolerate; });
}

double ZoneMap::lowest_threshold(double general) const {
  for (const Zone& zone : zones_) general = std::min(general, zone.threshold.value_or(general));
  return general;
}

ZoneMap::Touched ZoneMap::touched_by(const Defect& defect, const AffineMap& to_taught) const {
  const Plane& labels = labels_.plane();
  Touched touched;
  const auto touch = [&](int64_t x, int y) {
    const Vec2 place = to_taught({static_cast<double>(x), 1.0 * y});
    const auto column = static_cast<int>(std::lround(place.x)), row = static_cast<int>(std::lround(place.y));
    const int label = labels.bounds().contains(column, row) ? labels.row(row)[column] : 0;
    if (label == 0 || !zones_[label - 1].ignore) touched.set(label);
  };
  for (int x = defect.box.x; is_web_ && x < defect.box.right(); ++x) touch(x, 0);
  for (int y = defect.box.y; !is_web_ && y < defect.box.bottom(); ++y) {
    for (auto [x, last] = defect.footprint.columns_in(y); x <= last; ++x) touch(x, y);
  }
  return touched.any() ? touched : Touched(1);
}

/// One that could not be measured on the picture is taken to fill its box.
bool ZoneMap::is_within(const Defect& defect, const DefectTolerance& tolerance) const {
  const auto fits = [&](Vec2 pixel, double length, double area) {
    const double own_area = defect.max_area * pixel.x * pixel.y;
    // What is rounded in a report must not fail a limit that it seems to meet.
    constexpr double kRounding = 5e-5;
    return own_area <= area + kRounding &&
           std::max(defect.footprint.axes(pixel).length, std::sqrt(own_area)) <= length + kRounding;
  };
  return !defect.continues && fits({1, 1}, tolerance.length, tolerance.area) &&
         (pixel_millimetres_.x == 0 || fits(pixel_millimetres_, tolerance.length_mm, tolerance.area_mm2));
}

void ZoneMap::judge(std::vector<Defect>& defects, double general_threshold, const AffineMap& pose) const {
  const AffineMap to_taught = about_centre(pose.inverse(), labels_.plane().bounds());
  std::vector<std::pair<Defect, Touched>> found;
  std::array<int, kMaxZones + 1> counts{};
  for (Defect& defect : defects) {
    Touched touched = touched_by(defect, to_taught);
    for (size_t label = 0; label <= zones_.size(); ++label) {
      const double threshold =
          label > 0 ? zones_[label - 1].threshold.value_or(general_threshold) : general_threshold;
      if (defect.score < threshold) touched.reset(label);
      counts[label] += touched[label] ? 1 : 0;
    }
    if (touched.any()) found.emplace_back(std::move(defect), touched);
  }
  defects.clear();
  for (auto& [defect, touched] : found) {
    defect.tolerated = !touched[0];
    // It is named after the topmost zone that rejects it, or else the topmost that tolerates it.
    for (size_t i = 0; i < zones_.size(); ++i) {
      if (!touched[i + 1]) continue;
      const std::optional<DefectTolerance>& tolerance = zones_[i].tolerate;
      const bool passes = tolerance && counts[i + 1] <= tolerance->count && is_within(defect, *tolerance);
      if (!passes || defect.tolerated) defect.zone = static_cast<int>(i);
      defect.tolerated &= passes;
    }
    defects.push_back(std::move(defect));
  }
}

}  // namespace keen
