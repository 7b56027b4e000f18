#pragma once

#include <algorithm>
#include <span>

#include "common/results.h"

namespace keen {

struct Decision {
  Verdict verdict;
  Reason reason;
};

constexpr bool are_tolerated(std::span<const Defect> defects) {
  return std::ranges::all_of(defects, &Defect::tolerated);
}

/// A frame passes only if it shows the product, is healthy, and has no defect that is not tolerated.
constexpr Decision decide(Presence presence, Reason health, std::span<const Defect> defects) {
  if (presence == Presence::absent) return {Verdict::no_pattern, Reason::none};
  if (presence == Presence::other) return {Verdict::fail, Reason::pattern_changed};
  return {health == Reason::none && are_tolerated(defects) ? Verdict::pass : Verdict::fail, health};
}

}  // namespace keen
