// How a part lies in a frame, and what the stages that compare it take from that.
#pragma once

#include "common/results.h"
#include "kernels/inspect/base/planes.h"
#include "kernels/inspect/base/tuning.h"
#include "kernels/resample/cubic_warp.h"

namespace keen {

template <class To, class From>
KEEN_HD Vector2<To> converted(Vector2<From> vector) {
  return {static_cast<To>(vector.x), static_cast<To>(vector.y)};
}
template <class To, class From>
KEEN_HD Affine<To> converted(const Affine<From>& map) {
  return {converted<To>(map.origin), converted<To>(map.across), converted<To>(map.down)};
}

struct Alignment {
  AffineMap pose;           ///< about the frame's centre
  double gain = 1;          ///< the frame's light over the template's
  double edge_scatter = 0;  ///< how far edges lie from the template's, in pixels RMS
  Presence presence = Presence::found;
  double match = 0;      ///< the correlation with the part alone, if it has an outline
  bool is_wide = false;  ///< it comes from the search at any angle and size
  double hidden = 0;     ///< then, the share of the part's edges that lie outside the frame

  bool operator==(const Alignment&) const = default;
};

inline constexpr int kMaxEdgeTolerance = 8;

/// How far an edge may lie from the template's.
struct Tolerance {
  int radius_squared = 0;  ///< of the disc that is looked in
  int radius = 0;
  int share = 0;  ///< of what the disc explains, for tolerances under a pixel
};

/// It lies where the executor works, so that a GPU need not wait for the host.
struct PartFit {
  Alignment alignment;
  WarpMap to_template, to_frame;
  Tolerance tolerance;
};

/// The tolerance is in pixels. If it is negative, it is what suits the edges of this frame.
KEEN_HD PartFit fit_of(const Alignment& alignment, const Rect& bounds, double tolerance) {
  if (tolerance < 0) tolerance = std::min(kEdgeScatters * alignment.edge_scatter, double{kMaxAutoTolerance});
  const int squared = tolerance > 0 ? std::max(1, static_cast<int>(tolerance * tolerance)) : 0;
  return {alignment,
          warp_map(alignment.pose.inverse(), bounds, bounds, alignment.gain),
          warp_map(alignment.pose, bounds, bounds),
          {squared, static_cast<int>(std::sqrt(1.0 * squared)),
           static_cast<int>(std::min(std::round(tolerance * 32768), 1.0 * kQ15One))}};
}

}  // namespace keen
