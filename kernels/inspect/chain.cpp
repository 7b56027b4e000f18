#include "kernels/inspect/chain.h"

#include "kernels/inspect/group/cells.h"

namespace keen {
namespace {

Traits traits_of(const HealthSums& sums, int run_width) {
  const auto total = [&](int index) { return static_cast<double>(static_cast<int64_t>(sums.of[index])); };
  const double runs = std::max(1.0, total(HealthSums::kRuns)), pixels = runs * run_width;
  const double deviation = std::sqrt(total(HealthSums::kSquares) / pixels + 1);
  const double light = total(HealthSums::kLight) + pixels * kTintlessLight * kLevelsPerGrey;
  return {std::log(deviation * kLevelsPerGrey), total(HealthSums::kCubes) / pixels / std::pow(deviation, 3),
          total(HealthSums::kSmooth) / runs, total(HealthSums::kBlue) / light,
          total(HealthSums::kRed) / light};
}

}  // namespace

void InspectionChain::normalise(const Executor& executor, const Picture& picture,
                                const std::shared_ptr<const Model>& model) {
  if (!model || model->column_gains.empty()) return;
  if (model != gains_of_ || executor.device() != gains_on_)
    gains_.assign(executor, model->column_gains.plane());
  gains_of_ = model, gains_on_ = executor.device();
  run_stage(executor, ColumnGainJob{picture[0], gains_.plane().row<int16_t>(0)});
}

void InspectionChain::install(const Executor& executor, const Scene& scene) {
  const Rect& area = scene.location.area;
  if (scene.model != scene_.model || scene.mask != scene_.mask || scene.landmarks != scene_.landmarks ||
      area != scene_.location.area || scene.location.cells != scene_.location.cells ||
      executor.device() != installed_on_) {
    scene_ = {};
    predictor_.install(executor, scene);
    bank_.install(executor, *scene.model, area.width, area.height);
    summary_.resize(executor, 1);
    keys_.resize(executor, TileGrid{kCellSide, area.width, area.height}.count());
    installed_on_ = executor.device();
  }
  scene_ = scene;
}

void InspectionChain::add_prediction(Sweep& sweep, const Picture& picture) {
  run_stage(sweep.executor(),
            ClearJob{{reinterpret_cast<uint8_t*>(summary_.data()), 0, sizeof(FrameSummary) / 2, 1}});
  predictor_.predict(sweep, picture, scene_, bank_, &summary_.data()->light, &summary_.data()->fit);
  runs_ = {picture[0].crop(scene_.location.area), predictor_.weights()};
}

void InspectionChain::predict(const Executor& executor, const Picture& picture) {
  Sweep sweep(executor);
  add_prediction(sweep, picture);
  sweep.finish();
}

void InspectionChain::measure(const Executor& executor, const Picture& picture,
                              std::optional<int> min_contrast) {
  Sweep sweep(executor);
  add_prediction(sweep, picture);
  bank_.derive(sweep);
  if (min_contrast) sweep.add<DetectKernel>(DetectJob{bank_.layers(), *min_contrast});
  sweep.finish();

  const LatticeFitPtr& cells = scene_.location.cells;
  const int outlier =
      std::min(static_cast<int>(bank_.layers()[0].usual_size * kSigmaPerSize * kOutlierSigmas / 16), kWhite);
  const auto chroma = [&](int channel) {
    return channel < scene_.model->channel_count() ? picture[channel].crop(scene_.location.area) : Plane{};
  };
  dispatch<HealthKernel>(
      executor, HealthJob{runs_, bank_.map(0, kErrorMap), outlier, picture.tones().black,
                          picture.tones().white, cells ? predictor_.plans() : nullptr,
                          cells ? cells->plan.grid : TileGrid{}, &summary_.data()->sums,
                          static_cast<int>(outlier * kSmoothDetail / kOutlierSigmas), chroma(1), chroma(2)});
  dispatch<RunMedianKernel<SizeJob>>(
      executor, SizeJob{runs_, bank_.placed_layers(), static_cast<int>(bank_.layers().size()),
                        scene_.model->noise_range, &summary_.data()->fit.tolerance, summary_.data()->scales});
}

void InspectionChain::judge(const Executor& executor, const Picture& picture, const GroupLimits& limits) {
  measure(executor, picture, limits.min_contrast);
  GroupJob job{limits};
  job.cells = {kCellSide, runs_.levels.width, runs_.levels.height};
  job.layers = bank_.placed_layers();
  job.layer_count = static_cast<int>(bank_.layers().size());
  job.channels = scene_.model->channel_count();
  job.weights = runs_.weights;
  if (const auto& cells = scene_.location.cells) {
    job.plans = predictor_.plans(), job.tiles = cells->plan.grid;
    job.link_distance = cells->plan.link_distance;
  }
  job.seeks_part = scene_.landmarks != nullptr;
  job.summary = summary_.data();
  job.keys = keys_.data();
  dispatch<GroupKernel>(executor, job, group_memory_, findings_);
  awaited_ = executor.on_gpu() ? std::optional(limits) : std::nullopt;
}

const Findings& InspectionChain::findings(const Executor& executor) {
  if constexpr (kHaveCuda) {
    if (const auto limits = std::exchange(awaited_, std::nullopt))
      GroupKernel::collect(executor, limits->max_components, group_memory_, findings_);
  }
  return findings_;
}

Condition InspectionChain::condition(const FrameSummary& summary) const {
  const auto& sums = summary.sums.of;
  const auto mean = [&](int sum, int count) {
    return static_cast<double>(sums[sum]) / static_cast<double>(std::max(sums[count], 1ULL));
  };
  // The few inliers of a frame that fits nowhere say nothing of it.
  const auto detail = [&](int sum) {
    return mean(HealthSums::kInliers, HealthSums::kPixels) < 0.1 ? -1
                                                                 : std::sqrt(mean(sum, HealthSums::kInliers));
  };
  const double size = std::max(summary.scales[0].size, bank_.layers()[0].min_size) / 16.0;
  double slip = 0;
  for (int i = 0; i < HealthSums::kSlips; ++i)
    slip += std::pow(static_cast<int64_t>(sums[HealthSums::kSlip + i]), 2) /
            static_cast<double>(std::max(sums[HealthSums::kSlipSquares + i], 1ULL));
  const auto& [area, cells, alignment] = scene_.location;
  return {.light = mean(HealthSums::kLight, HealthSums::kPixels),
          .across = detail(HealthSums::kAcross),
          .down = detail(HealthSums::kDown),
          .clipped = mean(HealthSums::kClipped, HealthSums::kPixels),
          .noise = size * kSigmaPerSize,
          .slip = std::sqrt(slip / static_cast<double>(std::max(sums[HealthSums::kCompared], 1ULL))) /
                  (size * kSigmaPerSize),
          .width = cells ? area.width + cells->masked_width : 0,
          .traits = traits_of(summary.sums, runs_.run(0).width)};
}

std::vector<uint8_t> InspectionChain::download_heat(const Executor& executor, int threshold) const {
  std::vector<int> keys(keys_.size());
  executor.download({keys.data(), keys_.data(), keys.size() * sizeof(int)});
  std::vector<uint8_t> heat(keys.size());
  std::ranges::transform(keys, heat.begin(),
                         [=](int key) { return std::min(score_in(key) * 128 / threshold, 255); });
  return heat;
}

}  // namespace keen
