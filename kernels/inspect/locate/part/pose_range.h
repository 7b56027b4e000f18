// The poses in which a part that has been found is accepted.
#pragma once

#include "kernels/inspect/base/archive.h"
#include "kernels/inspect/locate/part/fit.h"

namespace keen {

/// What a user allows either way, in degrees and as a share. A negative one is as taught.
struct PoseTolerance {
  double angle = -1, size = -1;
};

/// Whether the search near the taught pose is made for it.
bool is_near_taught(const AffineMap& pose, const Rect& bounds);
inline bool is_near_taught(const PoseTolerance& tolerance) {
  return tolerance.angle <= kMaxSine * 180 / std::numbers::pi + 0.1 && tolerance.size <= kMaxStrain;
}

/// For each pose: whether a wide gap parts it, with fewer than `min_count` in all, from the rest.
std::vector<bool> stray_angles(std::span<const AffineMap> poses, size_t min_count);
std::vector<bool> stray_sizes(std::span<const AffineMap> poses, size_t min_count);

class PoseRange {
 public:
  /// It accepts any pose.
  PoseRange() = default;
  /// Those of good parts, with a margin, unless the tolerance says otherwise.
  PoseRange(std::span<const Alignment> seen, const PoseTolerance& tolerance);

  /// Why a part that lies so fails.
  Reason check(const Alignment& alignment, const PoseTolerance& tolerance) const;
  /// Accepts that pose too, and those near it, if it does not yet.
  void admit(const Alignment& alignment);
  void fields(Archive& archive);

 private:
  Samples angles_{360, 1, 1};  ///< 1 for each whole degree from -180 on that is accepted
  double min_scale_ = 0, max_scale_ = 2, max_hidden_ = 1;
};

}  // namespace keen
