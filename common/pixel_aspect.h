// Angles are right only where pixels are square. An aspect is a pixel's width over its height.
#pragma once

#include "common/geometry.h"

namespace keen {

/// It keeps areas, so that a length in pixels means about the same on both sides.
inline AffineMap to_square_pixels(double aspect) {
  const double stretch = std::sqrt(aspect);
  return {{}, {stretch, 0}, {0, 1 / stretch}};
}

/// A map between stored pixels, as one between square ones.
inline AffineMap as_shown(const AffineMap& map, double aspect) {
  return to_square_pixels(aspect).after(map).after(to_square_pixels(1 / aspect));
}

/// The reverse of `as_shown`.
inline AffineMap in_stored_pixels(const AffineMap& map, double aspect) { return as_shown(map, 1 / aspect); }

}  // namespace keen
