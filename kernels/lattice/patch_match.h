#pragma once

#include <vector>

#include "kernels/lattice/lattice.h"

namespace keen {

struct PatchMatch {
  Vec2 midpoint;  ///< between the patch and its match
  Vec2 offset;
  double mismatch = 0;
};

struct PatchSearch {
  Vec2 offset;        ///< expected
  double radius = 0;  ///< of the search around it
  int side = 0;       ///< of a patch
  Vec2 only_along;    ///< a unit vector to which corrections are kept, or zero
};

/// For a step of a field. If that is `rough`, the search looks round the expected place first.
PatchSearch search_for(const LatticeField& field, Steps steps, bool rough);

/// Patches spread over the part of the plane whose match lies in it too; none if that is too small.
std::vector<Rect> patches_for(const Plane& levels, const PatchSearch& search);

/// The steepest of some random pixels in an area: flat ones say nothing about position.
class LatticePatch {
 public:
  struct Point {
    int x, y;
    float level, slope_x, slope_y;
  };

  /// The area must keep a pixel clear of the plane's sides.
  LatticePatch(const Plane& levels, const Rect& area);

  /// Finds the patch again, to a small fraction of a pixel.
  PatchMatch match(const PatchSearch& search) const;
  /// The mean size of the differences, less their mean, which is a difference in light.
  double mismatch(Vec2 offset) const;
  const std::vector<Point>& points() const { return points_; }

 private:
  static constexpr size_t kPoints = 300;
  using Differences = std::array<float, kPoints>;

  Differences differences(Vec2 offset) const;
  Vec2 newton_step(Vec2 offset, const Differences& here) const;

  Plane levels_;
  Rect area_;
  std::vector<Point> points_;
};

}  // namespace keen
