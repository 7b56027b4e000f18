#include "kernels/inspect/learn/study.h"

namespace keen {

Study::Study(const Executor& executor)
    : host_(executor.on_gpu() ? Executor::cpu(default_simd_level(), 0) : executor) {}

const Picture& Study::load(const Still& still) {
  picture_.load(host_, still);
  chain_.normalise(host_, picture_, model_);
  return picture_;
}

const Picture& Study::install(const Example& example) {
  chain_.install(host_, {model_, example.still->mask, example.location, model_->edge_tolerance});
  return load(*example.still);
}

const InspectionChain& Study::predict(const Example& example) {
  chain_.predict(host_, install(example));
  return chain_;
}

Survey Study::measure(const Example& example) {
  chain_.measure(host_, install(example));
  Survey survey{std::vector<Survey::Channel>(model_->channels.size()), chain_.condition(chain_.summary())};
  const Bank& bank = chain_.bank();
  for (size_t i = 0; i < bank.scans().size(); ++i) {
    const Bank::Origin& origin = bank.origin(i);
    survey.channels[origin.channel].sizes[origin.map] =
        std::max(chain_.summary().scales[i].size, bank.scans()[i].least_size);
  }
  return survey;
}

Survey Study::survey(const Example& example) {
  Survey survey = measure(example);
  const Bank& bank = chain_.bank();
  const GoodBlocks blocks(chain_.sites(), bank.map(0, kErrorMap), model_->pattern.lattice,
                          quantum_of(model_->depth));
  for (size_t i = 0; i < bank.scans().size(); ++i) {
    const auto& [channel, map, detectors] = bank.origin(i);
    const int size = survey.channels[channel].sizes[map];
    for (size_t j = 0; j < detectors.size(); ++j) {
      Scan alone = bank.scans()[i];
      alone.count = 1;
      alone.detectors[0] = alone.detectors[j];
      alone.detectors[0].gain = kWhole;
      run_alone<DetectKernel>(host_, DetectJob{{&alone, 1}});
      const DetectorSpec& spec = kBank[detectors[j]];
      Reach& reach = survey.channels[channel].reaches[detectors[j]] = blocks.reach_of(alone, spec, size);
      if (model_->is_rough()) reach.limit *= rough_margin(spec);
    }
  }
  return survey;
}

double Study::score(const Example& example, int min_contrast) {
  chain_.judge(host_, install(example),
               {.threshold = kMostScore + 1, .min_contrast = min_contrast, .end_row = kMaxSide});
  return 1.0 * chain_.findings(host_).summary.top_score / kScoreUnit;
}

}  // namespace keen
