#include "kernels/inspect/score/bank/scorer.h"

namespace keen {

/// It comes last in a section, since the detectors in use follow from the rest.
void BankModel::fields(Archive& archive, const Camera& camera, int /*version*/) {
  archive.set(depth, camera.depth);
  archive.resize(channels, camera.channels);
  archive.whole(noise_range.minimum, 1, 256);
  archive.whole(noise_range.maximum, 256, static_cast<int>(256 * kMaxUntaughtChange));
  for (int channel = 0; Calibration & calibration : channels) {
    for (int16_t* pooling : {&calibration.pooling, &calibration.energy_pooling})
      archive.whole(*pooling, 1, kQ15One);
    for (int& size : calibration.usual_sizes) archive.whole(size, 0, kMaxLimit);
    for (int i = 0; i < kDetectors; ++i)
      archive.whole(calibration.limits[i], uses(i, channel) ? 1 : 0, uses(i, channel) ? kMaxLimit : 0);
    ++channel;
  }
}

ScoreMap BankScorer::prepare(const Executor& executor, const Model& model, const Scene& scene) {
  const auto& own = static_cast<const BankModel&>(model);
  area_ = scene.location.area;
  noise_range_ = own.noise_range;
  ScoreMap map{bank_.install(executor, own, scene.channels, area_),
               prepare_prediction(executor, model, scene)};
  for (size_t i = 0; i < map.layers.size(); ++i) {
    if (bank_.origin(i).map == kSum22 && bank_.origin(i).channel == 0) map.contrast = map.layers[i].contrast;
  }
  sizes_.resize(executor, map.layers.size());
  Residual& residual = map.residual;
  weights_ = residual.weights;
  part_box_ = residual.part_box;
  residual.channels = scene.channels;
  for (int i = 0; i < scene.channels; ++i) residual.pixels[i] = bank_.map(i, kResidualMap);
  residual.error = bank_.map(0, kErrorMap);
  residual.outlier =
      std::min(static_cast<int>(bank_.layers()[0].usual_size * kSigmaPerSize * kOutlierSigmas / 16), kWhite);
  return map;
}

void BankScorer::score(const Executor& executor, const ScoreJob& job) {
  Sweep sweep(executor);
  predict(sweep, job);
  bank_.derive(sweep);
  if (job.min_contrast != kOnlyMeasure) sweep.add<DetectKernel>(DetectJob{bank_.layers(), job.min_contrast});
  sweep.finish();
  dispatch<SizeKernel>(
      executor, SizeJob{{job.picture[0].crop(area_), weights_, {part_box_, &job.measured->fit.to_frame}},
                        bank_.placed_layers(),
                        static_cast<int>(sizes_.size()),
                        noise_range_,
                        sizes_.data(),
                        job.layers,
                        job.measured});
}

}  // namespace keen
