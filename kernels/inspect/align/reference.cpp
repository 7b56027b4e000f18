#include "kernels/inspect/align/host_crew.h"

namespace keen {

void AlignKernel::reference(const AlignJob& job) {
  align::HostCrew crew([](const AlignLevel& level, float* scores) {
    for (int pose = 0; pose < level.poses.count(); ++pose)
      scores[pose] = align::WholePose(level, pose).score();
  });
  align::find_with(crew, job);
}

}  // namespace keen
