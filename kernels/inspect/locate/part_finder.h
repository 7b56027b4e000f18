#pragma once

#include "kernels/inspect/locate/locator.h"

namespace keen {

/// Finds a taught part. The search runs among each frame's kernels, so the host only chooses the landmarks.
class PartFinder final : public Locator {
 public:
  /// `part` must outlive it.
  explicit PartFinder(const TaughtPart& part) : part_(part) {}

  Location location(const Rect& frame) const override {
    return {.area = frame, .landmarks = landmarks_, .edge_tolerance = part_.edge_tolerance};
  }
  Located locate(const LocatorFrame& frame, const Evidence* evidence) override {
    if (!evidence) landmarks_ = std::make_shared<const Landmarks>(frame.executor.host(), part_, frame.mask);
    return {.is_fresh = !evidence};
  }

 private:
  const TaughtPart& part_;
  std::shared_ptr<const Landmarks> landmarks_;
};

}  // namespace keen
