// The pyramids of the last two frames, and the matching of features from one to the other.
#pragma once

#include <array>

#include "common/exchange.h"
#include "kernels/luma/depth.h"
#include "kernels/track/track.h"

namespace keen {

class Flow {
 public:
  /// Takes the next frame. False if the one before cannot be matched with it.
  bool advance(const Executor& executor, const LumaSource& source, int levels);
  const Plane& latest() const { return pyramids_[current_].levels[0]; }

  /// Queues the matching. `features` hold its results once the executor has been waited for.
  void match(const Executor& executor, const MatchSettings& settings, const Exchange<Feature>& features);
  /// Makes room for first appearances. False if those held so far are lost.
  bool hold_patches(const Executor& executor, int slots, int window);

 private:
  void move_to(const Executor& executor);

  LumaReader reader_;
  Executor executor_;  ///< where the planes lie
  std::array<Pyramid, 2> pyramids_;
  std::array<std::array<Scratch, kMaxLevels>, 2> memory_;
  int current_ = 0;
  int built_ = 0;  ///< levels of the latest pyramid
  Scratch patch_memory_, warp_memory_;
  int16_t* patches_ = nullptr;
  Warp* warps_ = nullptr;
  int slots_ = 0, patch_window_ = 0;
};

}  // namespace keen
