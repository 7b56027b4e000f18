// Measures defects on the picture. Detectors respond to the rim of a wide fault, and to the few pixels of a
// faint one that noise lifts over the threshold. So each defect is grown from there, over the pixels that
// differ from its surroundings by at least half as much as it does.
#pragma once

#include "kernels/inspect/group/group.h"

namespace keen {

struct GrowJob {
  const Executor& executor;
  const Picture& picture;
  const Residual& residual;
  const Findings& findings;
  const Scene& scene;
  Rect judged;  ///< of the scene's area, the part that counts
  int blur;     ///< as in `ScoreMap`
};

/// It works on the host, so all back ends agree. A GPU sends only the surroundings of the defects.
class DefectGrower {
 public:
  /// There is a defect for each component. Those that turn out to be part of a stronger one are removed. A
  /// list that `is_truncated` fails its frame whatever the sizes, so only its first few are grown.
  void grow(const GrowJob& job, bool is_truncated, std::vector<Defect>& defects);

 private:
  /// For each channel of the picture, and of the residual.
  std::array<HostCopy, size_t{2} * kMaxChannels> copies_;
};

}  // namespace keen
