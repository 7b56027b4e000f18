// Says how unlike the object a box looks, by the nearest of the object's earlier appearances.
//
// An appearance counts only some frames after it was seen, and not at all if the object is lost before then.
// So something that covers the object slowly cannot teach itself in.
#pragma once

#include <optional>

#include "kernels/follow/appearance.h"
#include "kernels/follow/examples.h"

namespace keen {

/// For each cue.
struct Unlikeness {
  /// The logarithm of the distance from the nearest example. None if there is nothing to compare.
  std::array<std::optional<double>, kCues> distance;
  /// By how much that is over the object's usual one, from 0 to a limit.
  std::array<double, kCues> surprise{};
};

class Recogniser {
 public:
  Recogniser();

  Unlikeness compare(const Executor& executor, const Appearance& appearance) const;
  /// Takes it as an example at once.
  void add(const Appearance& appearance);
  /// From each frame in which the object is surely seen.
  void learn(const Appearance& appearance, const Unlikeness& unlikeness);
  void forget_latest() { waiting_.clear(); }

 private:
  std::array<Examples, kCues> examples_;
  std::array<double, kCues> usual_{};  ///< distance
  std::vector<Appearance> waiting_;
  uint64_t learnt_ = 0;  ///< frames
  Random random_{1};
};

}  // namespace keen
