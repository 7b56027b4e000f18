// Image pyramids, and the matching of features from one frame's to the next.
#pragma once

#include <array>

#include "kernels/luma/reader.h"
#include "kernels/track/track.h"

namespace keen {

struct ImagePyramid {
  /// Queues the making of the levels up to `count` that are not built yet.
  void extend(const Executor& executor, int count);
  /// Likewise for a new frame in `luma`.
  void rebuild(const Executor& executor, int count) { built = 0, extend(executor, count); }

  LumaImage luma;  ///< level 0
  Pyramid planes;
  int built = 0;
  std::array<DeviceArray<>, kMaxLevels> memory;
};

class OpticalFlow {
 public:
  /// Whether there is a frame before, of this one's size. Brings what is kept of it to the executor.
  bool can_match(const Executor& executor, const ImagePyramid& next);
  /// Makes room for first appearances. False if those held so far are lost.
  bool hold_patches(const Executor& executor, int slots, int window);
  /// Queues the matching of `features.on_host()`, where the results are once the executor has been waited
  /// for.
  void match(const Executor& executor, const ImagePyramid& next, const MatchSettings& settings,
             DeviceArray<Feature>& features);
  /// Makes `next` the frame before, and leaves the old one's memory in its place.
  void advance(ImagePyramid& next) { std::swap(previous_, next); }

 private:
  ImagePyramid previous_;
  DeviceArray<int16_t> patches_;
  DeviceArray<Warp> warps_;
  int patch_window_ = 0;
};

}  // namespace keen
