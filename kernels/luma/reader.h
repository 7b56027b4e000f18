// Reads each frame's luma at the depth that is stated, or else estimated, in the two steps of an analyser.
#pragma once

#include "kernels/luma/depth.h"

namespace keen {

/// One frame's luma.
class LumaImage {
 public:
  /// It lies where the executor works.
  const Plane& levels() const { return job_.levels; }
  int depth() const { return job_.depth; }
  gpu::DevicePtr device() const { return memory_.device(); }
  void move_to(const Executor& executor);

 private:
  friend class LumaReader;
  void read(const Executor& executor, int depth);

  LumaJob job_;
  DeviceArray<> memory_;
  DeviceArray<SampleRange> range_;
  const SampleRange* range_on_host_ = nullptr;  ///< null if every sample is sure to fit the depth
};

class LumaReader {
 public:
  /// Queues the reading, and does not wait. It may run beside `check` for an earlier frame.
  void submit(const Executor& executor, const LumaSource& source, LumaImage& image);
  /// For each frame in order. Throws if its samples exceed a stated depth. True if the estimated depth has
  /// changed: the image has then been read again, and work that was queued on it must be repeated.
  bool check(const Executor& executor, LumaImage& image);

 private:
  int depth_ = 10;  ///< shared by the two steps' threads
  DepthEstimator estimator_;
};

}  // namespace keen
