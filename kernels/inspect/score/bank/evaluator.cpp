#include "kernels/inspect/score/bank/evaluator.h"

namespace keen {

const Picture& Evaluator::load(const Still& still) {
  picture_.load(host_, still);
  return picture_;
}

BankScorer& Evaluator::start(const Example& example) {
  const Scene scene{example.still->mask, model_->channel_count(), example.location};
  if (!scene_ || !scene.shares_tables_with(*scene_))
    scoring_.prepare(host_, std::array<const Model*, 1>{model_}, scene);
  scene_ = scene;
  measured_ = {};
  scoring_.align(host_, load(*example.still), example.location, &measured_);
  return static_cast<BankScorer&>(scoring_.first_scorer());
}

const DetectorBank& Evaluator::predict(const Example& example) {
  BankScorer& scorer = start(example);
  Sweep sweep(host_);
  scorer.predict(sweep, {picture_, &measured_});
  sweep.finish();
  return scorer.bank();
}

FrameStatistics Evaluator::measure(const Example& example, int min_contrast) {
  const BankScorer& scorer = start(example);
  scoring_.score(host_, picture_, min_contrast, &measured_);
  FrameStatistics statistics{std::vector<FrameStatistics::Channel>(model_->channels.size()),
                             scoring_.condition(measured_)};
  for (size_t i = 0; i < scorer.bank().layers().size(); ++i) {
    const DetectorBank::Origin& origin = scorer.bank().origin(i);
    statistics.channels[origin.channel].sizes[origin.map] = scorer.sizes()[i];
  }
  return statistics;
}

FrameStatistics Evaluator::statistics(const Example& example) {
  FrameStatistics statistics = measure(example);
  const DetectorBank& bank = static_cast<BankScorer&>(scoring_.first_scorer()).bank();
  const GoodBlocks blocks(runs(), bank.map(0, kErrorMap), model_->period(), quantum_of(model_->depth));
  for (size_t i = 0; i < bank.layers().size(); ++i) {
    const auto& [channel, map, detectors] = bank.origin(i);
    const int size = statistics.channels[channel].sizes[map];
    for (size_t j = 0; j < detectors.size(); ++j) {
      DetectorMap alone = bank.layers()[i];
      alone.count = 1;
      alone.detectors[0] = alone.detectors[j];
      alone.detectors[0].gain = kQ15One;
      run_alone<DetectKernel>(host_, DetectJob{{&alone, 1}});
      const DetectorSpec& spec = kDetectorSpecs[detectors[j]];
      PeakLevels& result = statistics.channels[channel].peaks[detectors[j]] =
          blocks.peaks_of(alone, spec, size);
      if (model_->is_rough()) result.limit *= rough_margin(spec);
    }
  }
  return statistics;
}

double Evaluator::score(const Example& example, int min_contrast) {
  measure(example, min_contrast);
  int top = 0;
  for (const ScoreLayer& layer : std::span(scoring_.layers(), scoring_.map().layers.size())) {
    for (int y = 0; y < layer.values.height; ++y)
      top = std::max(top, layer.scale.score(
                              std::ranges::max(std::span(layer.values.row<int16_t>(y), layer.values.width))));
  }
  return 1.0 * top / kScoreUnit;
}

}  // namespace keen
