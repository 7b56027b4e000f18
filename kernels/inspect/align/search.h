// Finds how a part lies: a search over shifts and turns in a small picture, and then Gauss-Newton steps on a
// few thousand points of each level of a pyramid. Besides what sighting.h asks, a crew has
//   score_poses(level, scores)      fills in those of the level's grid
//   best(count, score)              the first i with the highest score(i); -1 if all are under kNoScore
//   leads()                         true for one of its threads
#pragma once

#include "kernels/inspect/align/sighting.h"

namespace keen::align {

inline constexpr float kNoScore = -100;

template <class Crew>
class PartSearch {
 public:
  /// The job's scores must be those of its coarsest level.
  KEEN_HD PartSearch(Crew& crew, const AlignJob& job) : crew_(crew), job_(job) {}

  /// One of the job's starts. They do not depend on each other, so crews may make them side by side.
  KEEN_HD void start(int index) {
    const int rank = index - job_.count;
    const PoseMatch found =
        rank < 0 ? followed(job_.levels[index], {}) : searched(job_.levels[job_.count - 1], rank);
    if (crew_.leads()) job_.starts[index] = found;
  }

  /// After all the starts.
  KEEN_HD void run() {
    for (int i = job_.count - 1; i >= 0; --i) {
      const AlignLevel& level = job_.levels[i];
      const bool coarsest = i + 1 == job_.count;
      for (int j = 0; j < count_; ++j) candidates_[j] = followed(level, candidates_[j].move);
      // A fine pattern matches in many places, and the light alone may have led the coarser levels to a far
      // one.
      candidates_[count_++] = job_.starts[i];
      narrow_down(level);
      if (!coarsest && candidates_[0].match >= kSureMatch) continue;
      if (!coarsest) crew_.score_poses(level, job_.scores);
      for (int rank = 0; rank < kSearched; ++rank)
        candidates_[count_++] = coarsest ? job_.starts[job_.count + rank] : searched(level, rank);
      narrow_down(level);
    }
    const Alignment alignment = chosen();
    if (crew_.leads()) *job_.fit = fit_of(alignment, job_.levels[0].plane.bounds(), job_.tolerance);
  }

 private:
  KEEN_HD static bool allows(const AlignLevel& level, const Move& move) {
    constexpr float kTurn = kPoseSlack * float{kMostTurn}, kShift = 2 * kPoseSlack * float{kMostShift};
    return magnitude(move.sine) <= kTurn && magnitude(move.x) <= kShift * level.half_x &&
           magnitude(move.y) <= kShift * level.half_y;
  }

  KEEN_HD static float squared_radius(const AlignLevel& level) {
    return level.half_x * level.half_x + level.half_y * level.half_y;
  }

  KEEN_OUT_OF_LINE Regression seen(const AlignLevel& level, const Points& points, const Move& move,
                                   float radius = kEverywhere) {
    return sight(crew_, level, points, move, radius);
  }

  KEEN_OUT_OF_LINE PoseMatch refined(const AlignLevel& level, const Points& points, Move move,
                                     float most_stretch, float radius = kEverywhere) {
    const float arm = std::min(radius, std::sqrt(squared_radius(level))),
                settled = level.step == 1 ? kSettledFinest : kSettled;
    float match = -1;
    for (int round = 0; round < kMostAlignSteps; ++round) {
      const Regression line = seen(level, points, move, radius);
      const bool hopeless =
          line.match == 0 || (line.match < float{kLeastMatch} / 2 && line.match < match + kLeastMatchGain);
      match = line.match;
      if (hopeless) break;
      const Move last = move;
      move = stepped(crew_, points, line, last, arm, most_stretch);
      if (!allows(level, move)) return {};
      if (squared_distance(level, last, move) < settled * settled) break;
    }
    return {move, match};
  }

  KEEN_HD PoseMatch followed(const AlignLevel& level, const Move& move) {
    return refined(level, level.points, move, job_.most_stretch);
  }

  /// From one of the best few of all whole shifts and turns, as far as the window tells.
  KEEN_OUT_OF_LINE PoseMatch searched(const AlignLevel& level, int rank) {
    const PoseGrid grid = level.poses;
    int taken_x[kSearched] = {}, taken_y[kSearched] = {}, pose = 0;
    for (int taken = 0; taken <= rank; ++taken) {
      pose = crew_.best(grid.count(), [&](int i) {
        // Within two and a half samples it is the same pose.
        for (int other = 0; other < taken; ++other) {
          const int dx = i % grid.columns() - taken_x[other],
                    dy = i / grid.columns() % grid.rows() - taken_y[other];
          if (dx * dx + dy * dy <= 6) return 2 * kNoScore;
        }
        return job_.scores[i];
      });
      if (pose < 0) return {};
      taken_x[taken] = pose % grid.columns(), taken_y[taken] = pose / grid.columns() % grid.rows();
    }
    const int turn = pose / grid.columns() / grid.rows() - grid.turns;
    const Move start{static_cast<float>(taken_x[rank] - grid.across) * level.step,
                     static_cast<float>(taken_y[rank] - grid.down) * level.step,
                     grid.sine * static_cast<float>(turn)};
    // The turn is known only as well as the window shows it, so the points are taken in ever wider circles.
    PoseMatch candidate = refined(level, level.window, start, 0);
    for (int widened = 2; candidate.match > 0; widened *= 2) {
      const float radius = static_cast<float>(widened) * level.window_radius;
      if (radius * radius >= squared_radius(level)) break;
      candidate = refined(level, level.points, candidate.move, 0, radius);
    }
    return followed(level, candidate.move);
  }

  template <class Key>
  KEEN_HD void sort_by(Key key) {
    for (int i = 1; i < count_; ++i) {
      const PoseMatch own = candidates_[i];
      int place = i;
      for (; place > 0 && key(own) < key(candidates_[place - 1]); --place)
        candidates_[place] = candidates_[place - 1];
      candidates_[place] = own;
    }
  }

  /// Keeps the candidates that differ, and match about as well as the best.
  KEEN_OUT_OF_LINE void narrow_down(const AlignLevel& level) {
    sort_by([](const PoseMatch& c) { return -c.match; });
    int kept = 1;
    for (int i = 1; i < count_ && kept <= kSearched; ++i) {
      bool wanted = 1 - candidates_[i].match < 2 * (1 - candidates_[0].match) + 0.01F;
      for (int j = 0; wanted && j < kept; ++j)
        wanted = squared_distance(level, candidates_[i].move, candidates_[j].move) >= 1;
      if (wanted) candidates_[kept++] = candidates_[i];
    }
    count_ = kept;
  }

  /// Every level has a say in the choice, since the finest may show little but noise.
  KEEN_HD Alignment chosen() {
    const AlignLevel& finest = job_.levels[0];
    sort_by([&](const PoseMatch& c) { return squared_distance(finest, c.move, {}); });
    PoseMatch best = candidates_[0];
    // In double, since a product over twelve levels is tiny.
    double least_cost = 1e9;
    for (int i = 0; i < count_ && (count_ > 1 || best.match < float{kLeastMatch}); ++i) {
      double cost = 1, margin = 1;
      float match = 0;
      for (int level = 0; level < job_.count; ++level) {
        const float own = seen(job_.levels[level], job_.levels[level].points, candidates_[i].move).match;
        cost *= 1.002 - own, margin *= kEqualMatch;
        match = std::max(match, own);
      }
      if (cost * margin < least_cost) least_cost = cost, best = {candidates_[i].move, match};
    }
    if (best.match >= float{kLeastMatch}) return measured(best.move);
    const AlignLevel& level = job_.levels[job_.count > 1 ? 1 : 0];
    return {.found = false, .empty = seen(level, level.points, {}).contrast < float{kEmptyContrast}};
  }

  /// With the light and the scatter of edges.
  KEEN_HD Alignment measured(const Move& move) {
    Alignment alignment{{{move.x, move.y}, move.sine, {move.stretch[0], move.stretch[1], move.stretch[2]}}};
    const AlignLevel& level = job_.levels[0];
    const Points points = level.points;
    const int grid = level.grid_points;
    seen(level, points, move);
    const Seen& frame = crew_.memory();
    const auto own = [&](int i) { return std::max(points[Points::kValue][i] + level.mean, 0.0F); };
    const auto other = [&](int i) { return std::max(frame.values[i] + level.mean, 0.0F); };
    const auto quantile = [&](int first, int end, float share, auto value) {
      return crew_.quantile(end - first, share,
                            [&](int i) { return frame.weights[first + i] > 0 ? value(first + i) : -1; });
    };
    // Dark pixels say little of the light.
    const float least = std::max(quantile(0, grid, 0.5F, own) / 2, 1.0F);
    const float ratio =
        quantile(0, grid, 0.5F, [&](int i) { return own(i) < least ? -1 : other(i) / own(i); });
    const float gain = ratio < 0 ? 1 : ratio;
    alignment.gain = gain;

    const auto error = [&](int i) { return std::abs(other(i) - gain * own(i)); };
    const float noise = quantile(0, grid, 0.5F, error) / 0.6745F,
                most = quantile(grid, points.count, 0.98F, error);
    if (noise < 0 || most < 0) return alignment;
    const Sums<2> sums = crew_.template sum<2>(points.count - grid, [&](int edge) {
      const int i = grid + edge;
      const float size = std::min(error(i), most), gx = points[Points::kSlopeX][i],
                  gy = points[Points::kSlopeY][i];
      return frame.weights[i] > 0 ? Sums<2>{size * size - noise * noise, gx * gx + gy * gy} : Sums<2>{};
    });
    alignment.edge_scatter = std::sqrt(std::max(sums[0], 0.0F) / (sums[1] * gain * gain + 1e-9F));
    return alignment;
  }

  Crew& crew_;
  const AlignJob& job_;
  PoseMatch candidates_[2 * kSearched + 2];
  int count_ = 0;
};

/// The rank of a quantile among that many values.
KEEN_HD int rank_of(float share, int count) {
  return static_cast<int>(std::floor(share * static_cast<float>(count - 1) + 0.5F));
}

/// The lanes' sums are added in this many interleaved parts, and then those in pairs.
inline constexpr int kSumParts = 8;

}  // namespace keen::align
