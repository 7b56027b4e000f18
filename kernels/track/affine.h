// Matches a feature with its first appearance, under an affine warp, gain and offset (Shi and Tomasi, 1994),
// so that the errors of frame-to-frame matching do not add up. Each back end brings the sums over pixels.
#pragma once

#include <span>

#include "common/normal_equations.h"
#include "kernels/support/team.h"
#include "kernels/track/match.h"

namespace keen {

/// The shift, the warp's four terms, gain and offset.
inline constexpr int kAffineTerms = 8;

using AffineEquations = NormalEquations<kAffineTerms>;

KEEN_HD float interpolated_level(const Plane& levels, Point p) {
  const Placed at(p, 1);
  const auto row = [&](int y) {
    return blend(static_cast<float>(level_at(levels, at.x, y)),
                 static_cast<float>(level_at(levels, at.x + 1, y)), at.beyond_x);
  };
  return blend(row(at.y), row(at.y + 1), at.beyond_y);
}

/// One comparison of a first appearance with the frame.
struct AffineStep {
  const Plane& levels;
  const int16_t* patch;
  int window;
  Point at;
  Warp warp;
  float gain, offset;

  KEEN_HD float centre() const {
    const int middle = patch_side(window) * patch_side(window) / 2;
    return patch[middle];
  }
};

/// The sums of a step, with the window's columns shared out. Returns the weighted sum of squared differences.
template <class Team>
struct AffineColumns {
  KEEN_HD float operator()(const AffineStep& step, AffineEquations& equations) const {
    const auto& [levels, patch, window, at, warp, gain, offset] = step;
    const int radius = window / 2, side = patch_side(window);
    const float centre = step.centre(), inverse_gain = 1 / gain;
    float squares = 0;
    for (int column = Team::first(); column < window; column += Team::step()) {
      for (int row = 0; row < window; ++row) {
        const auto u = static_cast<float>(column - radius), v = static_cast<float>(row - radius);
        const Point p{at.x + warp.across.x * u + warp.down.x * v, at.y + warp.across.y * u + warp.down.y * v};
        if (!is_inside(levels, p)) continue;
        const int16_t* own = patch + (row + 1) * side + column + 1;
        const float x = 0.5F * static_cast<float>(own[1] - own[-1]),
                    y = 0.5F * static_cast<float>(own[side] - own[-side]);
        const float terms[kAffineTerms] = {x, y, x * u, x * v, y * u, y * v, *own - centre, 1};
        const float difference = (interpolated_level(levels, p) - centre - offset) * inverse_gain - terms[6];
        const float weight = window_weight(column, window) * window_weight(row, window);
        squares += weight * difference * difference;
        KEEN_UNROLL
        for (int i = 0; i < kAffineTerms; ++i) {
          equations.values[i] += weight * terms[i] * difference;
          KEEN_UNROLL
          for (int j = i; j < kAffineTerms; ++j) equations.matrix[i][j] += weight * terms[i] * terms[j];
        }
      }
    }
    KEEN_UNROLL
    for (int i = 0; i < kAffineTerms; ++i) {
      equations.values[i] = Team::sum(equations.values[i]);
      KEEN_UNROLL
      for (int j = i; j < kAffineTerms; ++j) equations.matrix[i][j] = Team::sum(equations.matrix[i][j]);
    }
    return Team::sum(squares);
  }
};

template <class Team>
class AffineMatcher {
 public:
  /// A feature that is new lies on a whole pixel, at `origin` in the earlier frame.
  KEEN_HD AffineMatcher(const Team& team, const MatchJob& job, int slot, Point origin)
      : team_(team),
        job_(job),
        side_(patch_side(job.settings.window)),
        slot_(slot < 0 ? ~slot : slot),
        patch_(job.patches + ptrdiff_t{slot_} * side_ * side_) {
    if (slot >= 0) {
      warp_ = job.warps[slot];
      return;
    }
    const Plane& levels = job.from.levels[0];
    const Placed at(origin, side_);
    for (int i = team.first(); i < side_ * side_; i += team.step()) {
      patch_[i] = static_cast<int16_t>(level_at(levels, replicate(at.x + i % side_, levels.width),
                                                replicate(at.y + i / side_, levels.height)));
    }
    team.share_writes();
  }

  template <class Sums>
  KEEN_HD Match refine(Point guess, Sums& sums) {
    Point at = guess;
    float gain = 1, offset = 0;
    for (int steps = 1;; ++steps) {
      AffineEquations equations;
      const float squares =
          sums({job_.to.levels[0], patch_, job_.settings.window, at, warp_, gain, offset}, equations);
      const float weight = equations.matrix[7][7];
      if (!(weight > 9)) return {};
      const float mean = equations.matrix[6][7] / weight;
      const float variance = equations.matrix[6][6] / weight - mean * mean;
      // A round blob does not constrain rotation, so the warp is damped.
      KEEN_UNROLL
      for (int i = 2; i < 6; ++i)
        equations.matrix[i][i] += 0.02F * (equations.matrix[0][0] + equations.matrix[1][1]);
      equations.solve(job_.settings.normalize_lighting ? 8 : 6);
      const float(&step)[kAffineTerms] = equations.values;
      if (!move_back(step, at) || !(squared_distance(at, guess) < 1.5F * 1.5F)) return {};
      offset += gain * step[7];
      gain *= 1 + step[6];
      const bool settled = step[0] * step[0] + step[1] * step[1] < 1e-4F &&
                           step[6] * step[6] + 1e-5F * step[7] * step[7] < 1e-3F;
      if (!settled && steps < 12) continue;
      const float residual = std::sqrt(squares / weight) / kLevelsPerGrey;
      if (!is_likely(squares / weight, variance, gain) ||
          residual > static_cast<float>(job_.settings.max_residual) || !is_inside(job_.to.levels[0], at)) {
        return {};
      }
      if (team_.first() == 0) job_.warps[slot_] = warp_;
      return {at, residual};
    }
  }

 private:
  /// Composes the warp with the step's inverse. False if the window is then too far out of shape.
  KEEN_HD bool move_back(const float (&step)[kAffineTerms], Point& at) {
    warp_ = warp_.after(Warp{{}, {1 + step[2], step[4]}, {step[3], 1 + step[5]}}.inverse());
    at = at - warp_({step[0], step[1]});
    const float area = warp_.determinant();
    const float squared_norm = dot(warp_.across, warp_.across) + dot(warp_.down, warp_.down);
    return area > 0.25F && area < 4 && squared_norm < 2.5F * area;
  }

  Team team_;
  const MatchJob& job_;
  int side_, slot_;
  int16_t* patch_;
  Warp warp_;
};

template <class Team, class Sums>
KEEN_HD Match refine_affine(const Team& team, Sums&& sums, const MatchJob& job, const Feature& before,
                            const Match& match) {
  return match.found() ? AffineMatcher<Team>(team, job, before.slot, before.at).refine(match.at, sums)
                       : match;
}

/// All that the host does for a range of features.
template <class Window, class AffineSums>
void match_features(const MatchJob& job, int begin, int end) {
  Window window(job.settings.window);
  AffineSums sums;
  for (Feature& feature : std::span(job.features + begin, job.features + end)) {
    Match match = match_feature(window, job, feature.at);
    if (job.settings.affine) match = refine_affine(Alone(), sums, job, feature, match);
    feature = {match.at, match.residual, feature.slot};
  }
}

}  // namespace keen
