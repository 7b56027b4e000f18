// For video, smooths along time by following the motion, and leaves diffusion only the work within each
// frame. A tensor sees no further than a few pixels, so to it fast motion is an edge.
#pragma once

#include "kernels/diffuse/diffuser.h"
#include "kernels/diffuse/paths.h"

namespace keen {

class PathAverager {
 public:
  /// For the slices of one slab, which all lie where the executor works. Each is averaged with up to `halo`
  /// on each side.
  void start(const Executor& executor, const Volume& slab, int halo);
  /// For rising indices. Gives the strength that suits the noise that is left.
  DiffusionStrength average(const Executor& executor, const Volume& slab, int index,
                            const DiffuseSettings& settings, float* result);

 private:
  void add_to_ring(const Executor& executor, const Volume& slab, int index);
  std::vector<PathMatch> sample_matches(const Executor& executor, int frames) const;

  int halo_ = 0, ring_ = 1, added_ = 0;
  std::array<PathLevel, kPathLevels> levels_;
  std::array<DeviceArray<float>, kPathLevels> values_;
  std::array<DeviceArray<PathMatch>, kPathLevels> matches_;
};

}  // namespace keen
