#include "kernels/inspect/health/sums.h"

namespace keen {

// With no prediction the levels stand in for the error, and none of them is an outlier.
HealthJob::HealthJob(const Picture& picture, const Rect& area, const Residual& residual, HealthSums* totals,
                     const WarpMap* to_frame)
    : runs{picture[0].crop(area), residual.weights, {residual.part_box, to_frame}},
      error(residual.error.data ? residual.error : runs.levels),
      outlier(residual.outlier),
      smooth(static_cast<int>(outlier * kSmoothDetail / kOutlierSigmas)),
      black(picture.tones().black),
      white(picture.tones().white),
      plans(residual.sources),
      blue(picture.channels() > 1 ? picture[1].crop(area) : Plane{}),
      red(picture.channels() > 1 ? picture[2].crop(area) : Plane{}),
      sums(totals) {}

Condition HealthJob::condition(const HealthSums& totals, int noise_size) const {
  using enum HealthSums::Index;
  const auto total = [&](int index) { return static_cast<double>(static_cast<int64_t>(totals.of[index])); };
  const auto mean = [&](int sum, int count) { return total(sum) / std::max(total(count), 1.0); };
  // The few inliers of a frame that fits nowhere say nothing of it.
  const auto detail = [&](int sum) {
    return mean(kInliers, kPixels) < 0.1 ? -1 : std::sqrt(mean(sum, kInliers));
  };
  const double noise = noise_size / 16.0 * kSigmaPerSize;
  double slip = 0;
  for (int i = 0; i < HealthSums::kSlips; ++i)
    slip += std::pow(total(kSlip + i), 2) / std::max(total(kSlipSquares + i), 1.0);
  const double pixels = std::max(1.0, total(kRuns)) * runs.run_width();
  const double deviation = std::sqrt(total(kSquares) / pixels + 1);
  const double light = total(kLight) + pixels * kTintlessLight * kLevelsPerGrey;
  return {.light = mean(kLight, kPixels),
          .across = detail(kAcross),
          .down = detail(kDown),
          .clipped = mean(kClipped, kPixels),
          .noise = noise,
          .slip = slip > 0 ? std::sqrt(slip / std::max(total(kCompared), 1.0)) / noise : 0,
          .traits = {std::log(deviation * kLevelsPerGrey), total(kCubes) / pixels / std::pow(deviation, 3),
                     mean(kSmooth, kRuns), total(kBlue) / light, total(kRed) / light}};
}

void HealthKernel::reference(const HealthJob& job) {
  for (int run_index = 0; run_index < kSampledRuns; ++run_index) {
    const HealthSums part = job.at<Alone>(run_index);
    for (int i = 0; i < HealthSums::kCount; ++i) job.sums->of[i] += part.of[i];
  }
}

}  // namespace keen
