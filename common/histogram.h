#pragma once

#include <numeric>

#include "common/image.h"

namespace keen {

/// The cumulative histogram of a plane of 16-bit samples, in one channel.
class CumulativeHistogram {
 public:
  explicit CumulativeHistogram(const Plane& plane) : up_to_(plane.max_value() + 1) {
    for (int y = 0; y < plane.height; ++y) {
      for (int x = 0; x < plane.width; ++x) ++up_to_[plane.row<uint16_t>(y)[x]];
    }
    std::partial_sum(up_to_.begin(), up_to_.end(), up_to_.begin());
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
