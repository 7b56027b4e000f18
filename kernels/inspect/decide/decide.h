#pragma once

#include <span>

#include "common/results.h"

namespace keen {

struct Decision {
  Verdict verdict;
  Reason reason;
};

/// A frame passes only if it shows the product, is healthy, and has no defect.
constexpr Decision decide(Presence presence, Reason health, std::span<const Defect> defects) {
  if (presence == Presence::absent) return {Verdict::no_pattern, Reason::none};
  if (presence == Presence::other) return {Verdict::fail, Reason::pattern_changed};
  return {health == Reason::none && defects.empty() ? Verdict::pass : Verdict::fail, health};
}

}  // namespace keen
