// Follows one object. docs/internals/video-methods.md has the method.
#pragma once

#include "kernels/follow/correlation.h"
#include "kernels/follow/finder.h"
#include "kernels/follow/odds.h"
#include "kernels/follow/scale.h"
#include "kernels/follow/tuning.h"

namespace keen {

class Follower {
 public:
  /// It looks only near the object's last place. It gives the object the benefit of the doubt, in log odds.
  Follower(const FollowedFrame& frame, const SubpixelBox& box, double benefit);
  /// It also searches the whole frame. Throws if the box is outside the frame, too small or featureless.
  Follower(const FollowedFrame& frame, const Rect& box, uint64_t seed);

  void follow(const FollowedFrame& frame);
  /// The next frame is of another shot, so the object must be recognised afresh.
  void cut();
  /// For when frames are to be cut from another place.
  void move(Vec2 shift);

  /// Where it was last followed to.
  const SubpixelBox& box() const { return now_.box; }
  bool is_lost() const { return state_ == State::lost; }
  bool in_sight() const { return odds_ > 0; }
  /// The probability that the box is on the object.
  double confidence() const;

 private:
  enum class State : uint8_t {
    in_sight,
    hidden,  ///< mostly, or only just, so it is still followed
    lost,
    found,  ///< judged on its looks alone, until they have matched for long enough
  };
  struct Estimate {
    SubpixelBox box;
    double usual_peak = 0;
  };
  /// A place that may be the object.
  struct Sighting {
    Appearance appearance;
    FollowEvidence evidence;
    double odds = 0;
  };

  /// True if that was enough.
  bool glance(const FollowedFrame& frame);
  /// Each leaves its result in `observation_`.
  void look_ahead(const FollowedFrame& frame);
  void look_round(const FollowedFrame& frame, const SubpixelBox& expected);
  std::vector<Sighting> examine(const FollowedFrame& frame, std::span<const Observation> observations) const;
  double odds_afresh(const SubpixelBox& box, const FollowEvidence& evidence) const;
  /// True if one of the places is the object, and has replaced the observation and its sighting.
  bool try_rivals(const FollowedFrame& frame, const std::vector<Candidate>& places, Sighting& sighting);
  void update_state(double odds);
  void update_trust(const Sighting& sighting);
  void learn(const FollowedFrame& frame, const Sighting& sighting);
  void resize(const FollowedFrame& frame);
  /// Goes back to what was last trusted.
  void lose();
  bool is_continuing() const { return state_ == State::in_sight || state_ == State::hidden; }
  bool is_after_cut() const { return std::isinf(unseen_); }
  double quality() const { return observation_.peak / now_.usual_peak; }

  Estimate now_, trusted_;
  State state_ = State::in_sight;
  double benefit_, odds_ = INFINITY;
  double credit_ = 0;  ///< the sum of the odds since it was found
  uint64_t looks_ = 0;
  int glances_left_ = 0;
  double learnt_ = 0;  ///< looks
  double unseen_ = 0;  ///< frames since it was in sight; infinite after a cut
  int probation_ = 0;  ///< the good frames that are needed before it is trusted again
  int untrusted_ = 0;  ///< frames for which it has been in sight on probation
  double others_colour_ = 0;
  Vec2 velocity_;
  double growth_ = 0;    ///< the size of the logarithm of its last change of scale
  bool steady_ = false;  ///< it was where its velocity said
  CorrelationFilter filter_;
  ScaleFilter scale_;
  Recogniser recogniser_;
  std::optional<ObjectFinder> finder_;
  Observation observation_;
  std::array<Observation, follow::kRivals> rivals_;
};

}  // namespace keen
