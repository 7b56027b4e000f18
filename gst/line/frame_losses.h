// Counts the frames that a camera has lost, each once.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

namespace keen {

class FrameLosses {
 public:
  struct Loss {
    uint64_t first_id = 0, count = 0;
    bool operator==(const Loss&) const = default;
  };

  /// For a frame that came in part. Its own id may be any number, so it is taken to be the next, or is 0 if
  /// there has been no whole frame to count from.
  Loss note_damaged() { return {last_ ? after(*last_, ++damaged_) : 0, 1}; }

  /// For a whole frame: those before it that never came at all.
  Loss note_whole(uint64_t id) {
    const std::optional<uint64_t> last = std::exchange(last_, id);
    const uint64_t damaged = std::exchange(damaged_, 0);
    if (!last) return {};
    const bool are_short = std::max(id, *last) <= kLastShortId;
    const uint64_t steps = are_short ? (id + kLastShortId - *last) % kLastShortId : id - *last;
    // It has begun to count anew, or does not count.
    if (steps > (are_short ? kLastShortId : UINT64_MAX) / 2 || steps <= damaged + 1) return {};
    return {are_short ? after(*last, damaged + 1) : *last + damaged + 1, steps - damaged - 1};
  }

 private:
  /// GigE Vision 1 counts from 1 to this, and then starts again.
  static constexpr uint64_t kLastShortId = 65535;

  static uint64_t after(uint64_t id, uint64_t steps) {
    return id <= kLastShortId ? (id + steps - 1) % kLastShortId + 1 : id + steps;
  }

  std::optional<uint64_t> last_;
  uint64_t damaged_ = 0;  ///< since then
};

}  // namespace keen
