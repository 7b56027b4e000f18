// Finds a part near its taught pose, from a search over shifts and angles in a small picture.
#pragma once

#include "kernels/inspect/locate/part/refiner.h"

namespace keen::align {

/// The job's scores must be those of its coarsest octave.
template <class Team>
class PartSearch : Refiner<Team> {
  using Base = Refiner<Team>;
  using Base::job_, Base::candidates_;

 public:
  using Base::Base;

  /// One of the job's starts. They do not depend on each other, so teams may make them side by side.
  KEEN_HD void start(int index) {
    const int rank = index - job_.count;
    const Hypothesis found =
        rank < 0 ? this->followed(job_.octaves[index], {}) : searched(job_.octaves[job_.count - 1], rank);
    if (Team::first() == 0) job_.starts[index] = found;
  }

  /// After all the starts.
  KEEN_HD void run() {
    for (int i = job_.count - 1; i >= 0; --i) {
      const Octave& octave = job_.octaves[i];
      const bool coarsest = i + 1 == job_.count;
      const Pose coarser = candidates_[0].pose;
      this->follow_all(octave);
      // A fine pattern matches in many places, and the light alone may have led the coarser octaves to a far
      // one.
      this->add(job_.starts[i]);
      this->narrow_down(octave);
      if (dot(octave.open, octave.open) > 0) slide(octave, job_.octaves[i + 1], coarser);
      if (!coarsest && candidates_[0].ncc >= kSureNcc) continue;
      if (!coarsest) this->team_.score_poses(octave, job_.scores);
      for (int rank = 0; rank < kSearched; ++rank)
        this->add(coarsest ? job_.starts[job_.count + rank] : searched(octave, rank));
      this->narrow_down(octave);
    }
    this->report(chosen());
  }

 private:
  /// One straight edge matches well wherever the pose lies along it, and at any strain. A pattern that this
  /// octave is the first to show repeats within a few samples, so a few starts along the edge find it.
  KEEN_OUT_OF_LINE void slide(const Octave& octave, const Octave& coarser, const Pose& found) {
    constexpr float kSamplesApart = 2;
    const Pose rigid =
        this->refined(coarser, coarser.points, Pose::of(found.origin, found.rotation()), 0).pose;
    for (int rank = 0; rank < kSearched; ++rank) {
      const int from_middle = rank - kSearched / 2;
      const float along = kSamplesApart * static_cast<float>(from_middle) * octave.step;
      Pose start = rigid;
      start.origin = start.origin + octave.open * (along - dot(start.origin, octave.open));
      this->add(this->followed(octave, this->refined(octave, octave.points, start, 0).pose));
    }
    this->narrow_down(octave);
  }

  /// From one of the best few of all whole shifts and angles, as far as the window tells.
  KEEN_OUT_OF_LINE Hypothesis searched(const Octave& octave, int rank) {
    const PoseGrid grid = octave.poses;
    const int index = this->peak(rank, grid.columns(), grid.rows(), grid.count(), 1);
    if (index < 0) return {};
    const int angle = index / grid.columns() / grid.rows() - grid.angles;
    const Vector2<int> shift{index % grid.columns() - grid.across,
                             index / grid.columns() % grid.rows() - grid.down};
    const Pose start = Pose::of(converted<float>(shift) * octave.step, grid.rotation(angle));
    return this->widened(octave, this->refined(octave, octave.window, start, 0));
  }

  KEEN_HD Alignment chosen() {
    this->sort_by([&](const Hypothesis& c) { return squared_distance(job_.octaves[0], c.pose, {}); });
    if (const Hypothesis best = this->best_in_order(); best.ncc >= float{kMinNcc})
      return this->measured(best.pose);
    const Octave& octave = job_.octaves[job_.count > 1 ? 1 : 0];
    const bool is_empty = this->compare(octave, octave.points, {}).contrast < float{kEmptyContrast};
    return {.presence = is_empty ? Presence::absent : Presence::other};
  }
};

}  // namespace keen::align
