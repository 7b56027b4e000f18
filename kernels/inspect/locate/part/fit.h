// How a part lies in a frame, and what the stages that compare it take from that.
#pragma once

#include "common/results.h"
#include "kernels/inspect/base/planes.h"
#include "kernels/inspect/base/tuning.h"
#include "kernels/resample/cubic_warp.h"

namespace keen {

struct Alignment {
  Pose pose;
  double gain = 1;          ///< the frame's light over the template's
  double edge_scatter = 0;  ///< how far edges lie from the template's, in pixels RMS
  Presence presence = Presence::found;

  bool operator==(const Alignment&) const = default;
};

/// Moves places that count from the frame's centre.
struct Affine {
  Vec2 across, down, shift;

  KEEN_HD Affine(Vec2 step_across, Vec2 step_down, Vec2 centre)
      : across(step_across), down(step_down), shift(centre) {}
  KEEN_HD explicit Affine(const Pose& pose) : shift(pose.shift) {
    const auto rotated = [&](Vec2 v) {
      return v * std::sqrt(1 - pose.sine * pose.sine) + v.perpendicular() * pose.sine;
    };
    across = rotated({1 + pose.strain[0], pose.strain[2]}),
    down = rotated({pose.strain[2], 1 + pose.strain[1]});
  }
  KEEN_HD Vec2 operator()(Vec2 place) const { return across * place.x + down * place.y + shift; }
  KEEN_HD Affine inverse() const {
    const double scale = 1 / cross(across, down);
    Affine back(Vec2{down.y, -across.y} * scale, Vec2{-down.x, across.x} * scale, {});
    back.shift = -back(shift);
    return back;
  }
};

KEEN_HD WarpMap warp_map(const Affine& move, const Rect& bounds, double gain = 1) {
  const Vec2 centre{0.5 * (bounds.width - 1), 0.5 * (bounds.height - 1)}, first = centre + move(-centre);
  const auto fixed = [](double value, int one) { return static_cast<int>(std::round(value * one)); };
  constexpr int kPixel = 1 << 24;
  return {fixed(first.x, 256),
          fixed(first.y, 256),
          fixed(move.across.x, kPixel),
          fixed(move.across.y, kPixel),
          fixed(move.down.x, kPixel),
          fixed(move.down.y, kPixel),
          std::min(fixed(std::min(gain, 2.0), WarpMap::kEven), int{kQ15One})};
}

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
  WarpMap warp;
  Tolerance tolerance;
};

/// The tolerance is in pixels. If it is negative, it is what suits the edges of this frame.
KEEN_HD PartFit fit_of(const Alignment& alignment, const Rect& bounds, double tolerance) {
  if (tolerance < 0) tolerance = std::min(kEdgeScatters * alignment.edge_scatter, double{kMaxAutoTolerance});
  const int squared = tolerance > 0 ? std::max(1, static_cast<int>(tolerance * tolerance)) : 0;
  return {alignment,
          warp_map(Affine(alignment.pose).inverse(), bounds, alignment.gain),
          {squared, static_cast<int>(std::sqrt(1.0 * squared)),
           static_cast<int>(std::min(std::round(tolerance * 32768), 1.0 * kQ15One))}};
}

}  // namespace keen
