// An element that holds frames can stop a pipeline for good. Another branch of a `tee` waits for its first
// frame, at a mixer or to preroll; that branch's queue fills; and the tee sends no more. This notices it,
// makes room in that queue, and warns.
#pragma once

#include <condition_variable>
#include <thread>

#include "gst/base/element.h"

namespace keen {

class BranchWatch {
 public:
  explicit BranchWatch(const Element& element) : element_(element) {}

  /// The element can send nothing on until `missing` more frames have come, of the `needed` that it holds.
  void expect(int missing, int needed);
  /// It is not waiting for frames.
  void rest();
  void stop();

 private:
  void watch(const std::stop_token& stop);
  /// False if there is a blocked branch that it cannot free.
  bool free_branches(int missing, int needed) const;

  const Element& element_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  int missing_ = 0, needed_ = 0;
  std::jthread thread_;
};

}  // namespace keen
