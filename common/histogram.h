#pragma once

#include <numeric>
#include <span>

#include "common/image.h"

namespace keen {

/// How often each value occurs in a plane of 16-bit samples, in one channel.
inline std::vector<int> histogram_of(const Plane& plane) {
  std::vector<int> counts(plane.max_value() + 1);
  for (int y = 0; y < plane.height; ++y) {
    for (const uint16_t value : std::span(plane.row<uint16_t>(y), plane.width)) ++counts[value];
  }
  return counts;
}

class CumulativeHistogram {
 public:
  explicit CumulativeHistogram(std::span<const int> counts) : up_to_(counts.size()) {
    std::partial_sum(counts.begin(), counts.end(), up_to_.begin());
  }

  int count() const { return up_to_.back(); }
  int count_up_to(int value) const { return up_to_[std::min<size_t>(value, up_to_.size() - 1)]; }
  /// The lowest sample has rank 1.
  int value_of_rank(int rank) const {
    return static_cast<int>(std::lower_bound(up_to_.begin(), up_to_.end(), rank) - up_to_.begin());
  }

 private:
  std::vector<int> up_to_;
};

}  // namespace keen
