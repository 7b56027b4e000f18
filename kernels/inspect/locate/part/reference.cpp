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

void WideKernel::reference(const AlignJob& job, WideStep step) {
  Workers alone(1);
  align::wide_step_with<align::HostTeam>(alone, job, step);
}

std::vector<Pose> WideKernel::twins(const AlignJob& job) {
  Workers alone(1);
  align::HostTeam team(alone, nullptr);
  const Octave &coarsest = job.octaves[job.count - 1], &judging = job.octaves[job.wide.judging];
  const Pose taught{job.wide.centre};
  std::vector<Pose> twins{{}};
  for (const Vec2 axis : rotations(kMaxTwins)) {
    const Hypothesis coarse =
        align::Refiner(team, job).followed(coarsest, Pose::of(taught.origin, converted<float>(axis)));
    if (coarse.ncc < kTwinNcc) continue;
    // On a part that looks round there, the angle may have drifted.
    const Pose start = Pose::of(coarse.pose.origin, converted<float>(axis) * coarse.pose.across.length());
    const bool has_drifted =
        align::Refiner(team, job).compare(coarsest, coarsest.points, start).ncc > coarse.ncc - kMinNccGain;
    const Hypothesis fine = align::WideSearch<align::HostTeam>(team, job).descended(
        {has_drifted ? start : coarse.pose, coarse.ncc});
    const Pose twin = taught.inverse().after(fine.pose);
    if (fine.ncc > 0 && std::ranges::none_of(twins, [&](const Pose& other) {
          return align::squared_distance(judging, twin, other) < 1;
        }))
      twins.push_back(twin);
  }
  twins.erase(twins.begin());
  return twins;
}

}  // namespace keen
