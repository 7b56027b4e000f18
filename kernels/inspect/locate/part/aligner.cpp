#include "kernels/inspect/locate/part/aligner.h"

namespace keen {

void Aligner::install(const Executor& executor, const Landmarks& landmarks) {
  pyramid_.prepare(executor, landmarks.bounds);
  narrow_ = landmarks.narrow;
  wide_ = landmarks.wide;
  if (wide_.count > 0) install_wide(executor, landmarks);
  int scores = wide_.count > 0 ? wide_.place_count() : 0;
  for (const Octave& octave : narrow_.octaves) scores = std::max(scores, octave.poses.count());
  scores_.resize(executor, scores);
  starts_.resize(executor, std::max(narrow_.start_count(), kWideStarts));
  const float* figures = figures_.assign(executor, landmarks.figures);
  for (AlignJob* job : {&narrow_, &wide_}) {
    job->scores = scores_.data();
    job->starts = starts_.data();
    for (Octave& octave : std::span(job->octaves, job->count)) {
      for (Points* points : {&octave.points, &octave.window})
        points->data = figures + (points->data - landmarks.figures.data());
    }
  }
}

void Aligner::install_wide(const Executor& executor, const Landmarks& landmarks) {
  Octave& coarse = wide_.octaves[wide_.count - 1];
  coarse.plane = pyramid_.prepare_coarse(executor, wide_.count - 2, coarse.step);
  std::vector<int> offsets;
  for (const auto [x, y] : disc_places())
    offsets.push_back(y * static_cast<int>(coarse.plane.stride / 2) + x);
  WideTables& tables = wide_.wide;
  tables.offsets = offsets_.assign(executor, offsets);
  tables.discs = discs_.assign(executor, landmarks.discs);
  tables.disc_poses = disc_poses_.assign(executor, landmarks.disc_poses);
  tables.twins = twins_.assign(executor, landmarks.twins);
  tables.twin_count = static_cast<int>(landmarks.twins.size());
  tables.narrow_ncc = narrow_ncc_.resize(executor, 1);
  tables.follows_narrow = narrow_.count > 0;
}

void Aligner::find(const Executor& executor, const Plane& levels, double tolerance, PartFit* fit) {
  const std::vector<Plane> planes = pyramid_.build(executor, levels);
  for (AlignJob* job : {&narrow_, &wide_}) {
    job->tolerance = tolerance;
    job->fit = fit;
    for (int i = 0; i < job->count - (job->is_wide() ? 1 : 0); ++i) job->octaves[i].plane = planes[i];
  }
  if (narrow_.count > 0) dispatch<AlignKernel>(executor, narrow_);
  if (wide_.count == 0) return;
  dispatch<WideKernel>(executor, wide_, WideStep::review);
  // A GPU's kernels find that out for themselves.
  if (!executor.on_gpu() && !wide_.wide.is_needed()) return;
  pyramid_.build_coarse(executor, planes[wide_.count - 2]);
  run_rows(executor, MatchDiscsJob{wide_.place_count(), wide_.places(), wide_.octaves[wide_.count - 1].plane,
                                   wide_.wide, wide_.scores});
  dispatch<WideKernel>(executor, wide_, WideStep::follow_up);
}

}  // namespace keen
