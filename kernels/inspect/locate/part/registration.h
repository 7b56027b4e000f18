// Compares the template's points with one octave of a frame, at one pose.
//
// A `Team` does that together. Besides what kernels/support/team.h asks, it has
//   read<cubic>(count, plane, place, take)   calls take(i, value) with the plane's value at each place(i)
//   sum_in_order<n>(count, term)             adds up the n figures of term(i)
//   score_poses(octave, scores)              fills in those of the octave's grid
//   memory()                                 its `WarpedPoints`
// Only IEEE's exactly rounded operations are used, in a fixed order, so every back end gives the same bits.
#pragma once

#include "common/normal_equations.h"
#include "kernels/inspect/locate/part/job.h"
#include "kernels/resample/cubic.h"
#include "kernels/support/team.h"

namespace keen::align {

template <size_t kCount>
using Sums = std::array<float, kCount>;

/// The frame's values at the points, and the weights that they have there.
struct WarpedPoints {
  float values[kMaxPoints], weights[kMaxPoints];
};

/// How far apart two poses put a corner, in samples, squared.
KEEN_HD float squared_distance(const Octave& octave, const Pose& a, const Pose& b) {
  float maximum = 0;
  KEEN_UNROLL
  for (int i = 0; i < 4; ++i) {
    const Vec2f corner{i % 2 == 0 ? octave.corner.x : -octave.corner.x,
                       i < 2 ? octave.corner.y : -octave.corner.y};
    maximum = std::max(maximum, dot(a(corner) - b(corner), a(corner) - b(corner)));
  }
  return maximum / (octave.step * octave.step);
}

/// The weighted straight line from the template's values to the frame's.
class Regression {
 public:
  KEEN_HD static Sums<6> terms(float x, float y, float weight) {
    const float wx = weight * x, wy = weight * y;
    return {weight, wx, wy, wx * x, wx * y, wy * y};
  }

  KEEN_HD explicit Regression(const Sums<6>& sums) {
    if (!(sums[0] > 0)) return;
    const float share = 1 / sums[0];
    mean_x = sums[1] * share, mean_y = sums[2] * share;
    const auto spread = [&](float squares, float mean) {
      return std::max(squares * share - mean * mean, 0.0F) + 0.01F;
    };
    variance = spread(sums[3], mean_x);
    contrast = std::sqrt(spread(sums[5], mean_y) / variance);
    // Rounding can lift a perfect match over 1, or make one of two flat pictures.
    const float covariance = sums[4] * share - mean_x * mean_y;
    if (variance > 1e-5F * sums[3] * share && contrast * contrast * variance > 1e-5F * sums[5] * share)
      ncc = std::min(std::max(covariance / (contrast * variance), 0.0F), 0.999999F);
  }

  float mean_x = 0, mean_y = 0;
  float variance = 0;  ///< of the template
  float contrast = 0;  ///< of the frame, over the template's
  float ncc = 0;       ///< the correlation, or 0 if that is negative
};

/// A place in a plane: the sample before it, and how far past that it lies.
struct Place {
  int sample;
  float across, down;
};

/// `at(dx, dy)` gives the samples round the place.
template <bool kCubic, class At>
KEEN_HD float value_between(const Place& place, At at) {
  const auto blend = [](float t, auto value) {
    const float b = value(0), c = value(1);
    if constexpr (kCubic) {
      const std::array<float, 4> weights = cubic_weights(t);
      return weights[0] * value(-1) + weights[1] * b + weights[2] * c + weights[3] * value(2);
    } else {
      return b + (c - b) * t;
    }
  };
  return blend(place.down, [&](int dy) {
    return blend(place.across, [&](int dx) { return static_cast<float>(at(dx, dy)); });
  });
}

inline constexpr float kEverywhere = 1e9F;

/// Leaves what a pose shows in the team's memory. Points outside the frame or the radius get no weight.
template <class Team>
KEEN_HD Regression warp_points(Team& team, const Octave& octave, const Points& points, const Pose& pose,
                               float radius = kEverywhere) {
  const Pose map = octave.in_samples(pose);
  const auto stride = static_cast<int>(octave.plane.stride / 2);
  const auto right = static_cast<float>(octave.plane.width - kRim - 1),
             bottom = static_cast<float>(octave.plane.height - kRim - 1);
  const auto xs = points[Points::kX], ys = points[Points::kY], own = points[Points::kValue],
             weights = points[Points::kWeight];
  const float mean = octave.mean;
  WarpedPoints& warped = team.memory();
  const auto place = [&](int i) {
    const auto [x, y] = map({xs[i], ys[i]});
    const bool counts = (x >= kRim) & (y >= kRim) & (x < right) & (y < bottom) &
                        (xs[i] * xs[i] + ys[i] * ys[i] <= radius * radius);
    const float kept = counts ? 1 : 0;
    warped.weights[i] = weights[i] * kept;
    const int column = static_cast<int>(x * kept), row = static_cast<int>(y * kept);
    return Place{row * stride + column, x * kept - static_cast<float>(column),
                 y * kept - static_cast<float>(row)};
  };
  const auto take = [&](int i, float value) { warped.values[i] = value - mean; };
  octave.step == 1 ? team.template read<true>(points.count, octave.plane, place, take)
                   : team.template read<false>(points.count, octave.plane, place, take);
  return Regression(team.template sum_in_order<6>(
      points.count, [&](int i) { return Regression::terms(own[i], warped.values[i], warped.weights[i]); }));
}

/// Of a step, and how many sums its equations take.
inline constexpr int kTerms = 6, kStepSums = kTerms * (kTerms + 3) / 2;

/// A Gauss-Newton step from the last comparison, with Cauchy's weights so that defects have little say. Its
/// terms are two shifts, the rotation and three strains. All but the shifts count as pixels at the end of an
/// arm. With `any_size`, one scale takes the place of the strains.
template <class Team>
KEEN_HD Pose stepped(Team& team, const Points& points, const Regression& line, const Pose& pose, float arm,
                     float slack, float max_strain, bool any_size) {
  const float as_scale = any_size ? 1 : 0;
  const WarpedPoints& warped = team.memory();
  const float per_arm = 1 / arm, to_template = 1 / line.contrast, mean_x = line.mean_x, mean_y = line.mean_y;
  const float scale = 8 * (1 - line.ncc) * line.variance;
  const Points own = points;
  const auto sums = team.template sum_in_order<kStepSums>(points.count, [&](int i) {
    const float error = (warped.values[i] - mean_y) * to_template - (own[Points::kValue][i] - mean_x);
    const float gx = own[Points::kSlopeX][i], gy = own[Points::kSlopeY][i];
    const float own_scale = scale + slack * slack * (gx * gx + gy * gy);
    const float weight = warped.weights[i] * own_scale / (own_scale + error * error);
    const float x = own[Points::kX][i] * per_arm, y = own[Points::kY][i] * per_arm;
    const float slopes[kTerms] = {
        gx, gy, x * gy - y * gx, gx * x + as_scale * gy * y, gy * y, gx * y + gy * x};
    Sums<kStepSums> terms;
    KEEN_UNROLL_ALWAYS
    for (int row = 0, next = kTerms; row < kTerms; ++row) {
      terms[row] = weight * slopes[row] * -error;
      KEEN_UNROLL_ALWAYS
      for (int column = row; column < kTerms; ++column) terms[next++] = weight * slopes[row] * slopes[column];
    }
    return terms;
  });
  NormalEquations<kTerms> equations;
  KEEN_UNROLL
  for (int row = 0, next = kTerms; row < kTerms; ++row) {
    equations.values[row] = sums[row];
    KEEN_UNROLL
    for (int column = row; column < kTerms; ++column) equations.matrix[row][column] = sums[next++];
  }
  // Stripes say nothing of a shift along them.
  const float damping = 1e-3F * (equations.matrix[0][0] + equations.matrix[1][1]) + 1e-9F;
  equations.damp(damping);
  if (any_size) {
    equations.solve(4);
    const float(&step)[kTerms] = equations.values;
    return pose.after(Pose::of({step[0], step[1]}, {1 + step[3] * per_arm, step[2] * per_arm}));
  }

  // A strain that would pass its limit is held there, and the rest is solved again.
  const Vec2f axis = pose.rotation();
  const Pose::Strain strain = pose.strain();
  Pose next;
  for (int round = 0; round < 2; ++round) {
    NormalEquations<kTerms> solved = equations;
    solved.solve(max_strain > 0 ? kTerms : 3);
    const float(&step)[kTerms] = solved.values;
    Pose::Strain kept;
    bool held = false;
    KEEN_UNROLL
    for (int i = 0; i < 3; ++i) {
      const float wanted = strain[i] + step[3 + i] * per_arm;
      kept[i] = std::min(std::max(wanted, -max_strain), max_strain);
      if (kept[i] == wanted || max_strain == 0) continue;
      held = true;
      equations.matrix[3 + i][3 + i] = 1e9F * damping;
      equations.values[3 + i] = 1e9F * damping * (kept[i] - strain[i]) * arm;
    }
    next = Pose::of(pose.origin + Vec2f{step[0], step[1]}.rotated_by(axis),
                    Vec2f{1, step[2] * per_arm}.rotated_by(axis).unit(), kept);
    if (!held) break;
  }
  return next;
}

/// The points of a window, rotated and rounded to whole samples.
struct RotatedWindow {
  KEEN_HD RotatedWindow(const Octave& octave, int angle)
      : points(octave.window), map(octave.in_samples(Pose::of({}, octave.poses.rotation(angle)))) {}
  KEEN_HD Vector2<int> operator[](int i) const {
    const Vec2f place = map({points[Points::kX][i], points[Points::kY][i]});
    return {static_cast<int>(std::floor(place.x + 0.5F)), static_cast<int>(std::floor(place.y + 0.5F))};
  }

  Points points;
  Pose map;
};

/// Of a whole shift, from its sums over the window's points. Near ones win a tie.
KEEN_HD float score_of_shift(const Sums<6>& sums, int dx, int dy) {
  return Regression(sums).ncc - 0.002F * static_cast<float>(magnitude(dx) + magnitude(dy));
}

/// A window's points are summed in this many runs, which a GPU takes side by side, and then those in order.
inline constexpr int kWindowRuns = 8;

/// The reference for one pose of an octave's grid.
class WholePose {
 public:
  KEEN_HD WholePose(const Octave& octave, int pose)
      : octave_(octave),
        dx_(pose % octave.poses.columns() - octave.poses.across),
        dy_(pose / octave.poses.columns() % octave.poses.rows() - octave.poses.down),
        window_(octave, pose / octave.poses.columns() / octave.poses.rows() - octave.poses.angles) {}

  KEEN_HD Sums<6> sum_run(int run) const {
    const Rect inner = octave_.plane.bounds().grown(-kRim);
    const int length = octave_.window.count / kWindowRuns;
    Sums<6> sums{};
    for (int first = run * length; first < (run + 1) * length; first += 8) {
      KEEN_UNROLL
      for (int i = first; i < first + 8; ++i) {
        const auto [x, y] = window_[i] + Vector2<int>{dx_, dy_};
        const bool inside = inner.contains(x, y);
        add(sums,
            Regression::terms(
                octave_.window[Points::kValue][i],
                static_cast<float>(level_at(octave_.plane, inside ? x : 0, inside ? y : 0)) - octave_.mean,
                inside ? octave_.window[Points::kWeight][i] : 0));
      }
    }
    return sums;
  }

  /// `sums_of(run)` gives what `sum_run` does.
  template <class SumsOf>
  KEEN_HD float score(SumsOf sums_of) const {
    Sums<6> sums{};
    for (int run = 0; run < kWindowRuns; ++run) add(sums, sums_of(run));
    return score_of_shift(sums, dx_, dy_);
  }
  KEEN_HD float score() const {
    return score([&](int run) { return sum_run(run); });
  }

 private:
  KEEN_HD static void add(Sums<6>& sums, const Sums<6>& terms) {
    KEEN_UNROLL
    for (size_t j = 0; j < sums.size(); ++j) sums[j] += terms[j];
  }

  const Octave& octave_;
  int dx_, dy_;
  RotatedWindow window_;
};

}  // namespace keen::align
