// What both searches for a part do with their candidates: Gauss-Newton steps on a few thousand points of each
// octave of a pyramid, and the choice among those that are left.
#pragma once

#include "kernels/inspect/locate/part/registration.h"

namespace keen::align {

template <class Team>
class Refiner {
 public:
  KEEN_HD Refiner(Team& team, const AlignJob& job) : team_(team), job_(job) {}

  KEEN_OUT_OF_LINE Regression compare(const Octave& octave, const Points& points, const Pose& pose,
                                      float radius = kEverywhere) {
    return warp_points(team_, octave, points, pose, radius);
  }

  KEEN_OUT_OF_LINE Hypothesis refined(const Octave& octave, const Points& points, Pose pose, float max_strain,
                                      float radius = kEverywhere) {
    const float arm = std::min(radius, octave.arm), settled = octave.step == 1 ? kSettledFinest : kSettled;
    float ncc = -1;
    for (int round = 0; round < kMaxAlignSteps; ++round) {
      const Regression line = compare(octave, points, pose, radius);
      const bool hopeless = line.ncc == 0 || (line.ncc < float{kMinNcc} / 2 && line.ncc < ncc + kMinNccGain);
      ncc = line.ncc;
      if (hopeless) break;
      const Pose last = pose;
      pose = stepped(team_, points, line, last, arm, octave.slack, max_strain, job_.is_wide());
      if (!allows(octave, pose)) return {};
      if (squared_distance(octave, last, pose) < settled * settled) break;
    }
    return {pose, ncc};
  }

  KEEN_HD Hypothesis followed(const Octave& octave, const Pose& pose) {
    return refined(octave, octave.points, pose, job_.max_strain);
  }

  /// The rotation is known only as well as the middle shows it, so the points are taken in ever wider
  /// circles.
  KEEN_HD Hypothesis widened(const Octave& octave, Hypothesis candidate) {
    for (int factor = 2; candidate.ncc > 0; factor *= 2) {
      const float radius = static_cast<float>(factor) * octave.window_radius;
      if (radius * radius >= dot(octave.corner, octave.corner)) break;
      candidate = refined(octave, octave.points, candidate.pose, 0, radius);
    }
    return followed(octave, candidate.pose);
  }

 protected:
  KEEN_HD bool allows(const Octave& octave, const Pose& pose) const {
    if (job_.is_wide()) {
      constexpr float kMaxScale = kPoseSlack * (1 + float{kMaxSizeChange});
      const float scale = pose.across.length();
      return scale <= kMaxScale && scale * kMaxScale >= 1 && magnitude(pose.origin.x) <= 2 * octave.half.x &&
             magnitude(pose.origin.y) <= 2 * octave.half.y;
    }
    constexpr float kSine = kPoseSlack * float{kMaxSine}, kShift = 2 * kPoseSlack * float{kMaxShift};
    return magnitude(pose.rotation().y) <= kSine && magnitude(pose.origin.x) <= kShift * octave.half.x &&
           magnitude(pose.origin.y) <= kShift * octave.half.y;
  }

  /// Of the job's scores, the index of the best, or of a later one that is not where a better one is; -1 if
  /// there is none. They are grids of that size.
  KEEN_OUT_OF_LINE int peak(int rank, int columns, int rows, int count, float offset) {
    int taken_x[kWideStarts] = {}, taken_y[kWideStarts] = {}, index = 0;
    static_assert(kSearched <= kWideStarts);
    for (int taken = 0; taken <= rank; ++taken) {
      // The bits of a float that is not negative have its order. The lower half makes the first win a tie.
      unsigned long long best = 0;
      for (int i = Team::first(); i < count; i += Team::step()) {
        const unsigned long long own =
            1ULL * std::bit_cast<unsigned>(job_.scores[i] + offset) << 32 | ~static_cast<unsigned>(i);
        bool is_new = own > best && own >> 32 != 0;
        for (int other = 0; is_new && other < taken; ++other) {
          const int dx = i % columns - taken_x[other], dy = i / columns % rows - taken_y[other];
          // Within two and a half samples it is the same pose.
          is_new = dx * dx + dy * dy > 6;
        }
        if (is_new) best = own;
      }
      best = team_max<Team>(best);
      if (best == 0) return -1;
      index = static_cast<int>(~best);
      taken_x[taken] = index % columns, taken_y[taken] = index / columns % rows;
    }
    return index;
  }

  KEEN_HD void add(const Hypothesis& candidate) { candidates_[count_++] = candidate; }
  KEEN_HD void follow_all(const Octave& octave) {
    for (int i = 0; i < count_; ++i) candidates_[i] = followed(octave, candidates_[i].pose);
  }

  template <class Key>
  KEEN_HD void sort_by(Key key) {
    for (int i = 1; i < count_; ++i) {
      const Hypothesis own = candidates_[i];
      int place = i;
      for (; place > 0 && key(own) < key(candidates_[place - 1]); --place)
        candidates_[place] = candidates_[place - 1];
      candidates_[place] = own;
    }
  }

  /// Keeps the candidates that differ, and match about as well as the best.
  KEEN_OUT_OF_LINE void narrow_down(const Octave& octave) {
    sort_by([](const Hypothesis& c) { return -c.ncc; });
    int kept = 1;
    for (int i = 1; i < count_ && kept <= kSearched; ++i) {
      bool wanted = 1 - candidates_[i].ncc < 2 * (1 - candidates_[0].ncc) + 0.01F;
      for (int j = 0; wanted && j < kept; ++j)
        wanted = squared_distance(octave, candidates_[i].pose, candidates_[j].pose) >= 1;
      if (wanted) candidates_[kept++] = candidates_[i];
    }
    count_ = kept;
  }

  /// The first of the candidates that no later one clearly beats. Every octave has a say, since the finest
  /// may show little but noise.
  KEEN_HD Hypothesis best_in_order() {
    Hypothesis best = candidates_[0];
    // In double, since a product over twelve octaves is tiny.
    double min_cost = 1e9;
    for (int i = 0; i < count_ && (count_ > 1 || best.ncc < float{kMinNcc}); ++i) {
      double cost = 1, margin = 1;
      float ncc = 0;
      for (int octave = 0; octave < (job_.is_wide() ? job_.wide.judging + 1 : job_.count); ++octave) {
        const float own = compare(job_.octaves[octave], job_.octaves[octave].points, candidates_[i].pose).ncc;
        cost *= 1.002 - own, margin *= kEqualNcc;
        ncc = std::max(ncc, own);
      }
      if (cost * margin < min_cost) min_cost = cost, best = {candidates_[i].pose, ncc};
    }
    return best;
  }

  KEEN_HD void report(const Alignment& alignment) const {
    if (Team::first() == 0) *job_.fit = fit_of(alignment, job_.octaves[0].plane.bounds(), job_.tolerance);
  }

  /// With the light and the scatter of edges.
  KEEN_OUT_OF_LINE Alignment measured(const Pose& pose) {
    Alignment alignment{converted<double>(pose)};
    const Octave& octave = job_.octaves[0];
    const Points points = octave.points;
    const int grid = octave.grid_points;
    compare(octave, points, pose);
    const WarpedPoints& frame = team_.memory();
    const auto own = [&](int i) { return std::max(points[Points::kValue][i] + octave.mean, 0.0F); };
    const auto other = [&](int i) { return std::max(frame.values[i] + octave.mean, 0.0F); };
    const auto quantile = [&](int first, int end, float share, auto value) {
      const int bits = Team::template quantile<kMaxGridPoints, 31>(end - first, share, [&](int i) {
        return frame.weights[first + i] > 0 ? std::bit_cast<int>(value(first + i) + 0.0F) : -1;
      });
      return bits < 0 ? -1 : std::bit_cast<float>(bits);
    };
    // Dark pixels say little of the light.
    const float minimum = std::max(quantile(0, grid, 0.5F, own) / 2, 1.0F);
    const float ratio =
        quantile(0, grid, 0.5F, [&](int i) { return own(i) < minimum ? -1 : other(i) / own(i); });
    const float gain = ratio < 0 ? 1 : ratio;
    alignment.gain = gain;

    const auto error = [&](int i) { return std::abs(other(i) - gain * own(i)); };
    const float noise = quantile(0, grid, 0.5F, error) / 0.6745F,
                maximum = quantile(grid, points.count, 0.98F, error);
    if (noise < 0 || maximum < 0) return alignment;
    const Sums<2> sums = team_.template sum_in_order<2>(points.count - grid, [&](int edge) {
      const int i = grid + edge;
      const float size = std::min(error(i), maximum), gx = points[Points::kSlopeX][i],
                  gy = points[Points::kSlopeY][i];
      return frame.weights[i] > 0 ? Sums<2>{size * size - noise * noise, gx * gx + gy * gy} : Sums<2>{};
    });
    alignment.edge_scatter = std::sqrt(std::max(sums[0], 0.0F) / (sums[1] * gain * gain + 1e-9F));
    return alignment;
  }

  Team& team_;
  const AlignJob& job_;
  Hypothesis candidates_[2 * kSearched + 2];
  int count_ = 0;
};

/// The lanes' sums are added in this many interleaved parts, and then those in pairs.
inline constexpr int kSumParts = 8;

}  // namespace keen::align
