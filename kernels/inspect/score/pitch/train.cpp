#include "common/numerics.h"
#include "kernels/inspect/locate/lattice/verify.h"
#include "kernels/inspect/score/pitch/pitch.h"

namespace keen {
namespace {

/// Null unless the frame repeats on the pattern's lattice. `start` is tried first, and then a search.
LatticeFitPtr fit_pattern(const Luma& luma, const Pattern& pattern, const Lattice& start,
                          const Lattice& given) {
  const auto is_known = [&](const LatticeFitPtr& own) {
    return own && repeats_on(pattern, own->pattern.lattice);
  };
  LatticeFitPtr own = fit_lattice(luma, start, pattern);
  if (!is_known(own)) own = find_lattice_fit(luma, given, pattern);
  return is_known(own) ? own : nullptr;
}

/// As while inspecting, a fit serves the frames that follow for as long as it suits them.
std::vector<Example> follow_lattice(Evaluator& evaluator, PitchModel model, const TrainingSet& set,
                                    LatticeFitPtr fit) {
  std::vector<Example> examples;
  const Pattern pattern = fit->pattern;
  Condition fitted;
  for (const Still* still : set.stills) {
    const Still even = evaluator.load(*still).download(evaluator.executor(), still->mask);
    Example example{still, {fit->material, fit}};
    const auto fits_worse = [&](const Condition& now) {
      return now.noise > kRefitResidual * fitted.noise || has_slipped(now, fitted);
    };
    if (examples.empty() || still->bounds() != examples.back().still->bounds() ||
        material_in(even.luma(), fit->pattern.lattice) != fit->material ||
        fits_worse(evaluator.measure(example).condition)) {
      const LatticeFitPtr own = fit_pattern(even.luma(), pattern, fit->pattern.lattice, set.lattice);
      if (!own) continue;
      fit = own;
      example.location = {fit->material, fit};
      if (examples.empty()) choose_pooling(evaluator, model, {&example, 1});
      fitted = evaluator.measure(example).condition;
    }
    examples.push_back(example);
  }
  check_most_located(examples.size(), set.stills.size(), "do not repeat on the lattice of the first");
  return examples;
}

/// On rough material other repeats add grain of their own, while pooling removes a fine pattern as well as
/// they do. They are trusted as far as leaves a spot of middle size quietest.
void fit_trust(Evaluator& evaluator, PitchModel& model, const Example& example) {
  constexpr int kSpot = 4;
  static_assert(kDetectorSpecs[kSpot].map == kSum22 && kDetectorSpecs[kSpot].shape == Shape::spot);
  std::vector<std::pair<double, int16_t>> best(model.channels.size(), {HUGE_VAL, kQ15One});
  choose_pooling(evaluator, model, {&example, 1});
  PitchModel trial = model;
  for (Calibration& channel : trial.channels)
    std::fill(channel.limits.begin() + kSpot + 1, channel.limits.end(), 0);
  for (const double share : {1.0, 0.67, 0.33, 0.0}) {
    trial.trust.fill(to_q15(share));
    evaluator.use(trial);
    const FrameStatistics statistics = evaluator.statistics(example);
    for (size_t c = 0; c < best.size(); ++c)
      best[c] = std::min(best[c], {statistics.channels[c].peaks[kSpot].gaussian, to_q15(share)});
  }
  for (size_t c = 0; c < best.size(); ++c) model.trust[c] = best[c].second;
}

Trained fit(Evaluator& evaluator, const Camera& camera, const std::vector<Example>& examples,
            std::span<const Still* const> vouched) {
  const LatticeFit& first = *examples[0].location.lattice;
  const auto model = std::make_shared<PitchModel>();
  open_bank(*model, *examples[0].still);
  model->pattern = first.pattern;
  if (model->is_rough()) fit_trust(evaluator, *model, examples[0]);
  auto [trained, conditions] = calibrate_surface(evaluator, model, camera, examples, vouched);
  Baseline& baseline = *trained.baseline;
  baseline.noise_is_the_cameras = !model->is_rough();
  // With few repeats, only several frames show how much the runs depend on where those fall.
  constexpr int kManyRepeats = 8;
  const bool is_steady =
      conditions.size() >= kMinForSpread ||
      kManyRepeats * model->period() <= std::min(first.material.width, first.material.height);
  if (!model->is_rough() && is_steady &&
      baseline.usual.traits[kPatternContrast] > std::log(kMinPatternSigmas * baseline.usual.noise)) {
    baseline.hold(kPatternContrast, conditions, kPatternContrastTolerance);
    baseline.hold(kPatternSkew, conditions, kPatternSkewTolerance);
  }
  // The allowance on edges takes away some of this noise, and far less of a stronger one.
  const double hidden =
      std::clamp(first.plan.noise_range / kOutlierSigmas / baseline.usual.noise, 1.0, kMaxNoiseChange);
  baseline.noise_tolerance *= hidden;
  model->noise_range.maximum = static_cast<int>(model->noise_range.maximum * hidden);
  return trained;
}

}  // namespace

Trained PitchTrainer::teach(const TrainingSet& set) const {
  LatticeFitPtr first = set.known_fit;
  for (const Still* still : some_of(set.stills, kFramesTried)) {
    if (!first) first = find_lattice_fit(still->luma(), set.lattice, {});
  }
  if (!first)
    throw Error(Fault::settings, "teach: method=pitch needs a repeating pattern, and the frames have none");
  Evaluator evaluator(set.host);
  PitchModel blank;
  open_bank(blank, *set.stills[0]);
  std::vector<Example> examples = follow_lattice(evaluator, blank, set, first);
  const Camera camera = learn_camera(evaluator, blank, set, examples);
  if (!camera.column_gains.empty()) examples = follow_lattice(evaluator, blank, set, first);
  return fit(evaluator, camera, examples, set.vouched);
}

std::optional<Location> PitchTrainer::locate(const Executor& host, const Model& model, const Camera& camera,
                                             const Still& still) const {
  Evaluator evaluator(host);
  evaluator.set_column_gains(camera.column_gains);
  const Still even = evaluator.load(still).download(host, still.mask);
  const Pattern& pattern = static_cast<const PitchModel&>(model).pattern;
  const LatticeFitPtr fit = fit_pattern(even.luma(), pattern, pattern.lattice, {});
  return fit ? std::optional(Location{fit->material, fit}) : std::nullopt;
}

Trained PitchTrainer::learn(const Executor& host, const Example& frame) const {
  Evaluator evaluator(host);
  return fit(evaluator, {}, {frame}, {});
}

}  // namespace keen
