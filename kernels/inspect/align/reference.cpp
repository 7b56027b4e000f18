#include "kernels/inspect/align/host_crew.h"

namespace keen {

void AlignKernel::reference(const AlignJob& job) {
  const auto score_rows = [](const AlignLevel& level, float* scores, int begin, int end) {
    for (int pose = begin * level.poses.columns(); pose < end * level.poses.columns(); ++pose)
      scores[pose] = align::WholePose(level, pose).score();
  };
  Workers alone(1);
  align::find_with<align::HostCrew>(alone, score_rows, job);
}

}  // namespace keen
