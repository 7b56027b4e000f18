// Follows one object. docs/following.md has the method.
#pragma once

#include "kernels/follow/correlation.h"
#include "kernels/follow/finder.h"
#include "kernels/follow/median_flow.h"
#include "kernels/follow/scale.h"
#include "kernels/follow/tuning.h"

namespace keen {

class Follower {
 public:
  /// It looks only near the object's last place.
  Follower(const FollowedFrame& frame, const SubpixelBox& box);
  /// It also searches the whole frame. Throws if the box is outside the frame, too small or featureless.
  Follower(const FollowedFrame& frame, const Rect& box, uint64_t seed);

  void follow(const FollowedFrame& frame);
  /// The next frame is of another shot, so the object must be recognised afresh.
  void cut() { lost_ = true, in_sight_ = false, revert(); }
  /// For when frames are to be cut from another place.
  void move(Vec2 shift) { now_.box.centre = now_.box.centre + shift; }

  /// Where it was last followed to.
  const SubpixelBox& box() const { return now_.box; }
  bool is_lost() const { return lost_; }
  /// One that is half hidden is still followed, but is not in sight.
  bool in_sight() const { return in_sight_; }
  /// From 0 to 1, where it matches as well as it usually does.
  double confidence() const { return confidence_; }

 private:
  struct Estimate {
    SubpixelBox box;
    double usual_peak = 0;
  };

  std::vector<Candidate> search(const FollowedFrame& frame, bool every_scale);
  void look_closer(const FollowedFrame& frame);
  /// True if one of the rivals, which were looked for at these boxes, is the object, rather than the
  /// observation.
  bool try_rivals(std::span<const SubpixelBox> boxes);
  void judge(const FollowedFrame& frame, bool jumped);
  void learn(const FollowedFrame& frame, const std::vector<Candidate>& places);
  void revert();
  double quality() const { return observation_.peak / now_.usual_peak; }

  Estimate now_, trusted_;
  bool lost_ = false, in_sight_ = true;
  double confidence_ = 1;
  int weak_frames_ = 0;
  int probation_ = 0;  ///< the good frames that are needed before it is trusted again
  double learnt_ = 0;  ///< frames
  CorrelationFilter filter_;
  ScaleFilter scale_;
  std::optional<ObjectFinder> finder_;
  Observation observation_;
  /// The last is room for a second look at the observation.
  std::array<Observation, follow::kRivals + 1> rivals_;
};

}  // namespace keen
