#include "kernels/inspect/score/bank/evaluator.h"

namespace keen {

Evaluator::Evaluator(const Executor& executor)
    : host_(executor.on_gpu() ? Executor::cpu(default_simd_level(), 0) : executor) {}

const Picture& Evaluator::load(const Still& still) {
  picture_.load(host_, still);
  chain_.normalise(host_, picture_, model_);
  return picture_;
}

const Picture& Evaluator::install(const Example& example) {
  chain_.install(host_, {model_, example.still->mask, example.location, model_->edge_tolerance});
  return load(*example.still);
}

const InspectionChain& Evaluator::predict(const Example& example) {
  chain_.predict(host_, install(example));
  return chain_;
}

FrameStatistics Evaluator::measure(const Example& example) {
  chain_.measure(host_, install(example));
  FrameStatistics statistics{std::vector<FrameStatistics::Channel>(model_->channels.size()),
                             chain_.condition(chain_.summary())};
  const DetectorBank& bank = chain_.bank();
  for (size_t i = 0; i < bank.layers().size(); ++i) {
    const DetectorBank::Origin& origin = bank.origin(i);
    statistics.channels[origin.channel].sizes[origin.map] =
        std::max(chain_.summary().scales[i].size, bank.layers()[i].min_size);
  }
  return statistics;
}

FrameStatistics Evaluator::statistics(const Example& example) {
  FrameStatistics statistics = measure(example);
  const DetectorBank& bank = chain_.bank();
  const GoodBlocks blocks(chain_.runs(), bank.map(0, kErrorMap), model_->pattern.lattice,
                          quantum_of(model_->depth));
  for (size_t i = 0; i < bank.layers().size(); ++i) {
    const auto& [channel, map, detectors] = bank.origin(i);
    const int size = statistics.channels[channel].sizes[map];
    for (size_t j = 0; j < detectors.size(); ++j) {
      DetectorMap alone = bank.layers()[i];
      alone.count = 1;
      alone.detectors[0] = alone.detectors[j];
      alone.detectors[0].gain = kWhole;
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
  chain_.judge(host_, install(example),
               {.threshold = kMaxScore + 1, .min_contrast = min_contrast, .end_row = kMaxSide});
  return 1.0 * chain_.findings(host_).summary.top_score / kScoreUnit;
}

}  // namespace keen
