#include "kernels/follow/recogniser.h"

#include "kernels/follow/tuning.h"

namespace keen {

using namespace follow;

Recogniser::Recogniser() : examples_{Examples(kAppearances), Examples(kAppearances), Examples(kAppearances)} {
  for (int cue = 0; cue < kCues; ++cue) usual_[cue] = std::log(kFirstDistance * kLeastDistances[cue]);
}

Unlikeness Recogniser::compare(const Executor& executor, const Appearance& appearance) const {
  Unlikeness unlikeness;
  for (int cue = 0; cue < kCues; ++cue) {
    if (appearance[cue].empty() || examples_[cue].empty()) continue;
    const double distance =
        std::log(examples_[cue].distances(executor, appearance[cue], 1)[0] + kLeastDistances[cue]);
    unlikeness.distance[cue] = distance;
    unlikeness.surprise[cue] = std::clamp(distance - usual_[cue], 0.0, kLargestSurprise);
  }
  return unlikeness;
}

void Recogniser::add(const Appearance& appearance) {
  for (int cue = 0; cue < kCues; ++cue) {
    if (!appearance[cue].empty()) examples_[cue].add(appearance[cue], random_);
  }
}

void Recogniser::learn(const Appearance& appearance, const Unlikeness& unlikeness) {
  // The first estimate counts as a frame.
  const double rate = std::max(kUsualLearningRate, 1 / static_cast<double>(++learnt_ + 1));
  for (int cue = 0; cue < kCues; ++cue)
    usual_[cue] += (unlikeness.distance[cue].value_or(usual_[cue]) - usual_[cue]) * rate;
  if (learnt_ % kAppearanceEvery != 0) return;
  waiting_.push_back(appearance);
  if (waiting_.size() <= kWaitingAppearances) return;
  add(waiting_.front());
  waiting_.erase(waiting_.begin());
}

}  // namespace keen
