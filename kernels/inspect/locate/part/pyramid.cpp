#include "kernels/inspect/locate/part/pyramid.h"

#include "kernels/inspect/base/halve.h"
#include "kernels/inspect/locate/part/job.h"

namespace keen {

void PartPyramid::prepare(const Executor& executor, const Rect& bounds) {
  bounds_ = bounds;
  halves_.clear();
  for (Rect size = bounds; std::max(size.width, size.height) > kSearchedSide &&
                           std::min(size.width, size.height) >= kSearchedSide / 2;) {
    size = shrunk_bounds(size, 2);
    halves_.emplace_back().shape(executor, size.width, size.height);
  }
}

std::vector<Plane> PartPyramid::build(const Executor& executor, const Plane& levels) const {
  std::vector<Plane> planes{levels};
  Sweep sweep(executor);
  for (const WorkPlane& octave : halves_) {
    const MapJob job{
        octave.plane(), planes.back(), planes.size() == 1 ? Derivation::pooled : Derivation::halved,
        true,           true,          kWidestPooling};
    sweep.add<MapKernel>(std::span(&job, 1));
    planes.push_back(job.target);
  }
  sweep.finish();
  return planes;
}

const Plane& PartPyramid::prepare_coarse(const Executor& executor, int octave, double step) {
  const double ratio = std::ldexp(step, -octave);
  return coarse_.prepare(executor, shrunk_bounds(bounds_, 1 << octave).grown(-kRim),
                         shrunk_bounds(bounds_, step).grown(kDiscRadius), {ratio, ratio});
}

void PartPyramid::build_coarse(const Executor& executor, const Plane& octave) const {
  coarse_.run(executor, octave.crop(octave.bounds().grown(-kRim)));
}

}  // namespace keen
