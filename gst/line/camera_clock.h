#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

namespace keen {

/// Puts a camera's timestamps, which are even, on the host's clock. The quickest arrivals say how the two
/// lie.
class CameraClock {
 public:
  /// Both are in nanoseconds, and `stamped` is 0 if the camera has no clock.
  int64_t captured(int64_t stamped, int64_t arrived) {
    const int64_t lag = arrived - stamped;
    if (offset_) *offset_ += std::max<int64_t>(stamped - last_, 0) / kDrift;
    if (!offset_ || stamped <= last_ || lag < *offset_ || lag > *offset_ + kLongestDelay) offset_ = lag;
    last_ = stamped;
    return stamped + *offset_;
  }

 private:
  /// Two crystals differ by less than one part in so many.
  static constexpr int64_t kDrift = 5000;
  /// No link holds a frame's first packet for so long, so the camera's clock has been set.
  static constexpr int64_t kLongestDelay = 500'000'000;

  std::optional<int64_t> offset_;
  int64_t last_ = 0;
};

}  // namespace keen
