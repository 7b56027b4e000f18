// Tells a part from the belt that it lies on.
#pragma once

#include "kernels/inspect/base/planes.h"

namespace keen {

/// The squares of a picture that a part covers, with a margin.
struct Outline {
  Samples squares;  ///< 1 or 0; there are none if it is not known
  Rect busy;        ///< in pixels, round all that is not plain belt; only teaching knows it
  bool has_most_edges =
      false;  ///< likewise; if not, what lies round it is too rich to be sure that it is belt

  /// In pixels. A part of a fiftieth of the picture still covers five.
  static int side_for(const Rect& bounds) { return ceil_div(std::max(bounds.width, bounds.height), 256); }
  bool fills_picture() const { return std::ranges::count(squares.values, 0) == 0; }
  bool touches_rim() const;
  /// In pixels.
  Rect box(const Rect& bounds) const;
  /// With no weight outside it.
  Samples cut(Samples weights) const;
};

/// The belt is what the picture's rim shows. If nothing stands clear of that, the part is all of the picture.
/// In the mean of several pictures dirt has faded, so what is small or faint counts too.
Outline find_outline(const Executor& host, std::span<const Samples> channels, const Plane& ignored,
                     bool is_mean = false);

}  // namespace keen
