// Detectors find upright objects in square pixels. Others are found in a turned or stretched copy of the
// frame.
#pragma once

#include <vector>

#include "common/geometry.h"

namespace keen {

/// How a frame is shown, and at which turns it is searched.
struct ViewSettings {
  std::vector<double> turns{0};  ///< in degrees clockwise
  bool spread_turns = false;     ///< a frame gets the first, and the next of the others
  AffineMap upright;             ///< the axes of the picture as it is shown
  double pixel_aspect = 1;       ///< a pixel's width over its height

  size_t turns_per_frame() const { return spread_turns ? std::min<size_t>(turns.size(), 2) : turns.size(); }
  /// The index of one of those.
  size_t turn_of(size_t frame, size_t rank) const {
    return rank > 0 && spread_turns ? 1 + frame % (turns.size() - 1) : rank;
  }
  bool operator==(const ViewSettings&) const = default;
};

struct TurnedView {
  /// In which an object that is turned so far clockwise stands upright. It takes in the whole frame. At a
  /// `step` of 1, its pixels are as large as the shorter side of the frame's.
  TurnedView(const Rect& frame, const ViewSettings& settings, double degrees, double step = 1);

  Rect frame, bounds;
  AffineMap to_frame;
};

/// (1, 0), turned so far clockwise. Quarter turns are exact.
Vec2 axis_at(double degrees);

/// Round the ellipse that fills a box in some view, since what a detector finds is round. It is empty if its
/// centre is outside the frame.
Rect box_in_frame(const Rect& frame, const AffineMap& to_frame, Vec2 centre, Vec2 size);

}  // namespace keen
