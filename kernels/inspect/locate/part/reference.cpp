#include "kernels/inspect/locate/part/host_team.h"

namespace keen {

void AlignKernel::reference(const AlignJob& job) {
  const auto score_rows = [](const Octave& octave, float* scores, int begin, int end) {
    for (int pose = begin * octave.poses.columns(); pose < end * octave.poses.columns(); ++pose)
      scores[pose] = align::WholePose(octave, pose).score();
  };
  Workers alone(1);
  align::find_with<align::HostTeam>(alone, score_rows, job);
}

}  // namespace keen
