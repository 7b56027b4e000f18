// A locator says where the product lies. Looking at a frame's pixels on the host takes milliseconds, so a
// frame is first scored where the last one lay, and the locator looks only if the outcome casts doubt on
// that.
#pragma once

#include <functional>

#include "kernels/inspect/health/condition.h"
#include "kernels/inspect/locate/location.h"

namespace keen {

/// The rows of a frame that are judged; the others only surround them.
struct Rows {
  int first = 0, end = kMaxSide;
};

struct LocatorFrame {
  const Executor& executor;
  const LumaSource& source;  ///< where the executor works
  int depth;
  Rows rows;
  const Image* mask;
  bool adapts;                 ///< another pattern is to be learnt, and not refused
  std::function<Luma()> luma;  ///< fetches the frame's levels, which last until the next call
};

/// What came of scoring a frame at the locator's location.
struct Evidence {
  /// In the location's area. The core is that of its single pixels over the threshold, if it has any.
  struct Finding {
    Rect box, core;
  };

  Presence presence = Presence::found;
  Condition condition;
  Reason reason = Reason::none;
  bool noise_misfits = false;  ///< the limits cannot follow this frame's noise
  double score = 0;
  std::vector<Finding> findings;
  bool truncated = false;  ///< there are more findings
};

struct Located {
  enum class Change { none, other_pattern, coarser_pattern };

  Presence presence = Presence::found;
  bool is_fresh = false;  ///< the location was worked out from this frame, which is to be scored there
  Change change = Change::none;
  Lattice other;                ///< of what the frame shows in place of the product
  const char* cause = nullptr;  ///< why the material was measured again, if it was
};

/// For each frame: `review` if it was scored, then `locate`, and then `confirm` if the product was found.
class Locator {
 public:
  virtual ~Locator() = default;

  /// The latest, for a frame of these bounds.
  virtual Location location(const Rect& frame) const = 0;
  /// Looks at no pixels. True if the frame may show something else than the product.
  virtual bool review(const LocatorFrame& /*frame*/, const Evidence& /*evidence*/) { return false; }
  /// `evidence` is null if the frame has not been scored, or if its depth has changed since.
  virtual Located locate(const LocatorFrame& frame, const Evidence* evidence) = 0;
  /// Takes the evidence on which the frame is judged.
  virtual void confirm(const LocatorFrame& /*frame*/, const Evidence& /*evidence*/, bool /*relearned*/) {}
  /// Why a product that has been found so is not accepted.
  virtual Reason check(const Alignment& /*alignment*/, const PoseTolerance& /*tolerance*/) const {
    return Reason::none;
  }
  /// Whether a quick look suggests that a frame like the empty belt shows the product after all.
  virtual bool glimpses(const LocatorFrame& /*frame*/) const { return true; }
};

/// For material that fills the frame.
class WholeFrame final : public Locator {
 public:
  Location location(const Rect& frame) const override { return {frame}; }
  bool review(const LocatorFrame& frame, const Evidence& evidence) override {
    return (frame.adapts && evidence.noise_misfits) || evidence.reason == Reason::clipped;
  }
  Located locate(const LocatorFrame& frame, const Evidence* evidence) override {
    return {.is_fresh = !evidence || review(frame, *evidence)};
  }
};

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
  Reason check(const Alignment& alignment, const PoseTolerance& tolerance) const override {
    return part_.accepted.check(alignment, tolerance);
  }

 private:
  const TaughtPart& part_;
  std::shared_ptr<const Landmarks> landmarks_;
};

}  // namespace keen
