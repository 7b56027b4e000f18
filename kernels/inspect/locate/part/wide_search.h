// Finds a part anywhere, at any angle and within a quarter of its size. A picture in which it is 14 samples
// wide gives a few places. That cannot tell apart the poses of a part that is nearly symmetric, so those are
// known beforehand, and are compared on a finer octave. Poses here are about the part's own centre.
#pragma once

#include "kernels/inspect/locate/part/refiner.h"

namespace keen::align {

template <class Team>
class WideSearch : Refiner<Team> {
  using Base = Refiner<Team>;
  using Base::job_, Base::candidates_;

 public:
  using Base::Base;

  /// Holds what the narrow search has found against the part alone. A belt with a fixed pattern may have
  /// matched in its place.
  KEEN_HD void review() {
    if (!job_.wide.follows_narrow) this->report({.presence = Presence::absent});
    const Alignment& narrow = job_.fit->alignment;
    const float ncc = job_.wide.follows_narrow && narrow.presence == Presence::found
                          ? judged(converted<float>(narrow.pose).after({job_.wide.centre}))
                          : -1;
    if (Team::first() == 0) job_.fit->alignment.match = *job_.wide.narrow_ncc = ncc;
  }

  /// After the discs have been matched. Teams may make the starts side by side.
  KEEN_HD void start(int rank) {
    if (!job_.wide.is_needed()) return;
    const Octave& coarsest = job_.octaves[job_.count - 1];
    const Rect places = job_.places();
    const int index = this->peak(rank, places.width, places.height, job_.place_count(), 0);
    Hypothesis found;
    if (index >= 0) {
      Pose pose =
          job_.wide.disc_poses[std::bit_cast<unsigned>(job_.scores[index]) & MatchDiscsJob::kDiscBits];
      const Vector2<int> doubled{2 * (index % places.width) + 1 - places.width,
                                 2 * (index / places.width) + 1 - places.height};
      pose.origin = converted<float>(doubled) * (coarsest.step / 2);
      found = descended(this->refined(coarsest, coarsest.points, pose, 0, 2 * coarsest.window_radius));
    }
    if (Team::first() == 0) job_.starts[rank] = found;
  }

  /// From the coarsest octave to the one on which poses are judged.
  KEEN_OUT_OF_LINE Hypothesis descended(Hypothesis candidate) {
    for (int i = job_.count - 2; i >= job_.wide.judging && candidate.ncc > 0; --i) {
      const Octave& octave = job_.octaves[i];
      candidate =
          i + 2 == job_.count ? this->widened(octave, candidate) : this->followed(octave, candidate.pose);
    }
    return candidate;
  }

  /// After all the starts.
  KEEN_HD void run() {
    if (!job_.wide.is_needed()) return;
    const Octave& judging = job_.octaves[job_.wide.judging];
    for (int rank = 0; rank < kWideStarts; ++rank) this->add(job_.starts[rank]);
    this->narrow_down(judging);
    // Something with enough contrast is there, so the belt is not empty.
    const bool shows_any = this->peak(0, 1, 1, job_.place_count(), 0) >= 0;
    if (Team::first() == 0 && shows_any && job_.fit->alignment.presence == Presence::absent)
      job_.fit->alignment.presence = Presence::other;
    if (candidates_[0].ncc <= 0) return;
    const Hypothesis upright = add_twins(judging);
    this->narrow_down(judging);
    // Of poses that match alike, the one nearest to the taught angle is taken.
    if (upright.ncc > 0 && 1 - upright.ncc < 2 * (1 - candidates_[0].ncc) + 0.01F) this->add(upright);
    for (int i = job_.wide.judging - 1; i >= 0; --i) this->follow_all(job_.octaves[i]);
    this->sort_by([](const Hypothesis& c) { return -c.pose.rotation().x; });
    const Pose pose = this->best_in_order().pose;
    const float ncc = judged(pose), hidden = hidden_share(judging, pose);
    // A pose could otherwise win by leaving what does not match outside the frame.
    if (ncc >= float{kMinNcc} && 2 * (1 - ncc * (1 - hidden)) < 1 - *job_.wide.narrow_ncc) {
      Alignment alignment = this->measured(pose);
      alignment.pose = alignment.pose.after({-converted<double>(job_.wide.centre)});
      alignment.match = ncc;
      alignment.is_wide = true;
      alignment.hidden = hidden;
      this->report(alignment);
    }
  }

 private:
  KEEN_HD float judged(const Pose& pose) {
    const Octave& octave = job_.octaves[job_.wide.judging];
    return this->compare(octave, octave.points, pose).ncc;
  }

  /// Adds the best few twins of the best candidate. Gives the most upright one of those that match well.
  KEEN_HD Hypothesis add_twins(const Octave& judging) {
    const Hypothesis found = candidates_[0];
    const int first = this->count_;
    Hypothesis upright{found.pose};
    for (int i = 0; i < job_.wide.twin_count; ++i) {
      Hypothesis twin{found.pose.after(job_.wide.twins[i])};
      twin.ncc = judged(twin.pose);
      if (1 - twin.ncc < 2 * (1 - found.ncc) + 0.01F && twin.pose.rotation().x > upright.pose.rotation().x)
        upright = twin;
      if (this->count_ < first + kSearched) this->add({});
      for (int j = first; j < this->count_; ++j) {
        const Hypothesis other = candidates_[j];
        if (twin.ncc > other.ncc) candidates_[j] = twin, twin = other;
      }
    }
    for (int j = first; j < this->count_; ++j) candidates_[j] = this->followed(judging, candidates_[j].pose);
    return upright.ncc > 0 ? this->followed(judging, upright.pose) : upright;
  }

  KEEN_HD float hidden_share(const Octave& octave, const Pose& pose) {
    const Points points = octave.points;
    const Sums<2> sums = this->team_.template sum_in_order<2>(points.count, [&](int i) {
      const Vec2f place = pose({points[Points::kX][i], points[Points::kY][i]}),
                  slope{points[Points::kSlopeX][i], points[Points::kSlopeY][i]};
      const bool is_hidden =
          std::max(magnitude(place.x) - octave.half.x, magnitude(place.y) - octave.half.y) > 0;
      return Sums<2>{is_hidden ? dot(slope, slope) : 0, dot(slope, slope)};
    });
    return sums[0] / (sums[1] + 1e-9F);
  }
};

}  // namespace keen::align
