// Places on a product that have rules of their own.
//
// Later zones lie over earlier ones. A defect must satisfy the rule of every zone that it touches, and the
// general rule if any of it lies in none, so a lenient zone never excuses what reaches out of it.
#pragma once

#include <bitset>
#include <string>

#include "common/results.h"

namespace keen {

/// The largest defects that still pass, and how many of them.
struct DefectTolerance {
  double length = HUGE_VAL, area = HUGE_VAL, length_mm = HUGE_VAL, area_mm2 = HUGE_VAL, count = HUGE_VAL;
};

struct Zone {
  std::string name;
  std::vector<Vec2> polygon;  ///< in the pixels of the whole taught frame
  bool ignore = false;
  std::optional<double> threshold;
  std::optional<DefectTolerance> tolerate;
};

class ZoneMap {
 public:
  static constexpr size_t kMaxZones = 255;

  /// Defects will lie in `region`. On a web a zone is a lane, which covers its polygon's columns. Throws if a
  /// zone covers nothing of the region.
  ZoneMap(std::vector<Zone> zones, const Rect& region, bool is_web, Vec2 pixel_millimetres);

  const std::vector<Zone>& zones() const { return zones_; }
  /// What the zones ignore is added to `mask`, which may be null. Throws if nothing is left.
  std::shared_ptr<const Image> added_to(std::shared_ptr<const Image> mask) const;
  /// Whether a defect that is over the general threshold may still pass, or one under it fail.
  bool has_rules() const;
  /// At which defects must be looked for.
  double lowest_threshold(double general) const;
  /// Drops the defects that are under the thresholds where they lie, and marks those that are tolerated.
  /// `pose` is as in `Inspection`.
  void judge(std::vector<Defect>& defects, double general_threshold, const AffineMap& pose = {}) const;

 private:
  /// A bit for the general rule, and then one for each zone.
  using Touched = std::bitset<kMaxZones + 1>;

  Touched touched_by(const Defect& defect, const AffineMap& to_taught) const;
  bool is_within(const Defect& defect, const DefectTolerance& tolerance) const;

  std::vector<Zone> zones_;
  bool is_web_;
  Vec2 pixel_millimetres_;
  Image labels_;  ///< 0, or a zone's index plus one
};

}  // namespace keen
