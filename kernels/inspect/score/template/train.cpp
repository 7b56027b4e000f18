// Each frame's residual is turned back onto the template and summed there. Adding the mean residual to the
// template, twice, gives the picture that predicts the frames best, with the blur of interpolation taken out.
#include "kernels/inspect/score/template/train.h"

#include "common/numerics.h"
#include "common/random.h"
#include "kernels/inspect/score/bank/calibrate.h"
#include "kernels/inspect/score/surface/train.h"

namespace keen {
namespace {

/// Sums of residuals at each pixel of the template.
struct Moments {
  std::vector<int16_t> counts;
  std::vector<std::vector<float>> sums, squares;  ///< for each channel

  explicit Moments(const Model& model)
      : counts(model.weights.values.size()),
        sums(model.channels.size(), std::vector<float>(counts.size())),
        squares(sums) {}

  /// The evaluator must use a model with even weights and no tolerance. `times` is 1 or -1.
  void add(Evaluator& evaluator, const Example& example, int times) {
    const Still unmasked{example.still->channels, example.still->tones};
    const InspectionChain& chain = evaluator.predict({&unmasked, example.location});
    Samples residual(unmasked.bounds().width, unmasked.bounds().height), seen = residual;
    const WarpMap back = warp_map(Affine(example.location.alignment.pose), unmasked.bounds());
    for (size_t c = 0; c < sums.size(); ++c) {
      run_stage(evaluator.executor(),
                WarpJob{residual.plane(), seen.plane(), chain.bank().map(static_cast<int>(c), kResidualMap),
                        chain.runs().weights, &back});
      for (size_t i = 0; i < counts.size(); ++i) {
        const float value = seen.values[i] != 0 ? static_cast<float>(residual.values[i]) : 0;
        sums[c][i] += static_cast<float>(times) * value,
            squares[c][i] += static_cast<float>(times) * value * value;
      }
    }
    for (size_t i = 0; i < counts.size(); ++i)
      counts[i] = static_cast<int16_t>(counts[i] + (seen.values[i] != 0 ? times : 0));
  }
};

void add_mean(const Moments& moments, Model& model) {
  for (size_t c = 0; c < model.channels.size(); ++c) {
    std::vector<int16_t>& picture = model.channels[c].picture.values;
    for (size_t i = 0; i < picture.size(); ++i) {
      const float level =
          static_cast<float>(picture[i]) + moments.sums[c][i] / std::max<float>(moments.counts[i], 1);
      picture[i] = static_cast<int16_t>(clamped(static_cast<int>(level + std::copysign(0.5F, level)),
                                                c == 0 ? 0 : -kWhite / 2, c == 0 ? kWhite : kWhite / 2));
    }
  }
}

/// The variance of each pixel, with that of the eight around it.
std::vector<float> variances_of(const Moments& moments, size_t channel, int width, int height) {
  std::vector<float> own(moments.counts.size()), pooled(own.size());
  for (size_t i = 0; i < own.size(); ++i) {
    const float count = moments.counts[i], sum = moments.sums[channel][i];
    own[i] = std::max(0.0F, moments.squares[channel][i] - sum * sum / std::max(count, 1.0F)) /
             std::max(count - 1, 1.0F);
  }
  for (int y = 1; y + 1 < height; ++y) {
    for (int dy = -1; dy <= 1; ++dy) {
      const float* from = &own[static_cast<size_t>(y + dy) * width];
      float* to = &pooled[static_cast<size_t>(y) * width];
      for (int x = 1; x + 1 < width; ++x) to[x] += (from[x - 1] + from[x] + from[x + 1]) / 9;
    }
  }
  return pooled;
}

/// That of the quieter pixels, which a belt does not raise and a clipped background does not lower.
float usual_variance(const std::vector<float>& variances, float minimum) {
  constexpr size_t kPlaces = 8191;
  std::vector<float> some;
  for (size_t i = 0; i < variances.size(); i += variances.size() / kPlaces | 1) {
    if (variances[i] > minimum) some.push_back(variances[i]);
  }
  return some.size() < std::min(variances.size(), kPlaces) / 20 + 1
             ? minimum
             : static_cast<float>(quantile_of(some, 0.25, std::identity()));
}

/// Lowers the weights where a pixel varies more than `usual`, or lies on an edge. `variances` may be empty.
void lower_weights(const Samples& picture, const std::vector<float>& variances, float usual,
                   Samples& weights) {
  for (int y = 1; y + 1 < picture.height; ++y) {
    for (int x = 1; x + 1 < picture.width; ++x) {
      const auto [low, high] = std::minmax({picture.at(x, y), picture.at(x - 1, y), picture.at(x + 1, y),
                                            picture.at(x, y - 1), picture.at(x, y + 1)});
      const auto misfit = static_cast<float>(kEdgeMisfit) * static_cast<float>(high - low);
      const float seen = variances.empty() ? 0
                                           : variances[static_cast<size_t>(y) * picture.width + x] /
                                                 static_cast<float>(kUsualVariation * kUsualVariation);
      const auto weight =
          static_cast<int16_t>(1 + (kWhole - 1) * std::sqrt(usual / std::max(seen, usual + misfit * misfit)));
      weights.at(x, y) = std::min(weights.at(x, y), weight);
    }
  }
}

/// The template and its weights from the residuals that `frames` frames leave under `model`.
Model improved(Model model, const Moments& moments, size_t frames) {
  add_mean(moments, model);
  const auto minimum = static_cast<float>(std::pow(kRoundingNoise * quantum_of(model.depth), 2));
  for (size_t c = 0; c < model.channels.size(); ++c) {
    std::vector<float> variances = variances_of(moments, c, model.width, model.height);
    lower_weights(model.channels[c].picture, variances, usual_variance(variances, minimum), model.weights);
  }
  // At the rim, few of the frames may have shown the part.
  const int min_count = static_cast<int>(std::min<size_t>(frames, kMinForSpread - 1));
  for (size_t i = 0; i < moments.counts.size(); ++i) {
    if (moments.counts[i] < min_count) model.weights.values[i] = 0;
  }
  return model;
}

/// With one picture, a second is made up: it has the noise that two pictures like it would differ by.
FrameStatistics statistics_of_one(Evaluator& evaluator, Model& model, const Still& still) {
  const Model texture = learn_untaught(evaluator, Method::texture, {&still, {still.bounds()}});
  Still other = still;
  Random random(1);
  for (size_t c = 0; c < other.channels.size(); ++c) {
    const double sigma =
        std::sqrt(2.0) * kSigmaPerSize * texture.channels[c].calibration.usual_sizes[kResidualMap] / 16;
    lower_weights(still.channels[c], {}, static_cast<float>(sigma * sigma), model.weights);
    for (int16_t& level : other.channels[c].values)
      level = static_cast<int16_t>(
          clamped(level + static_cast<int>(sigma * random.normal_pair().first), -kWhite / 2, kWhite));
  }
  const Example made_up{&other, {still.bounds()}};
  choose_pooling(evaluator, model, {&made_up, 1});
  FrameStatistics statistics = evaluator.statistics(made_up);
  const double noise = statistics.condition.noise;
  statistics.condition = evaluator.measure({&still, {still.bounds()}}).condition;
  statistics.condition.noise = noise;
  return statistics;
}

}  // namespace

Model template_of(const Still& still) {
  Model model = blank_model(Method::part_template, still);
  model.width = still.bounds().width, model.height = still.bounds().height;
  for (size_t c = 0; c < still.channels.size(); ++c) model.channels[c].picture = still.channels[c];
  // The outermost pixels cannot be interpolated.
  model.weights = Samples(model.width, model.height);
  for (int y = 1; y + 1 < model.height; ++y)
    std::fill_n(&model.weights.at(0, y) + 1, std::max(0, model.width - 2), kWhole);
  return model;
}

std::vector<Example> align_all(Evaluator& evaluator, const Model& model,
                               std::span<const Still* const> stills) {
  evaluator.use(model);
  Aligner aligner;
  aligner.install(evaluator.executor(),
                  Landmarks(evaluator.executor(), model.channels[0].picture, model.weights,
                            mask_plane(stills[0]->mask.get(), model.height)));
  std::vector<Example> examples;
  for (const Still* still : stills) {
    PartFit fit;
    aligner.find(evaluator.executor(), evaluator.load(*still)[0], model.max_strain, 0, &fit);
    examples.push_back({still, {still->bounds(), nullptr, fit.alignment}});
  }
  return examples;
}

std::vector<size_t> learn_part(Evaluator& evaluator, Model& model, std::span<const Example> rough) {
  const double tolerance = std::exchange(model.edge_tolerance, 0);
  const auto moments_of = [&](std::span<const Example> examples) {
    Moments moments(model);
    evaluator.use(model);
    for (const Example& example : examples) moments.add(evaluator, example, 1);
    return moments;
  };
  std::vector<FrameStatistics> all_statistics;
  if (rough.size() == 1) {
    all_statistics.push_back(statistics_of_one(evaluator, model, *rough[0].still));
  } else {
    // Once it is known what varies, such as a belt, the parts are aligned without it.
    const Model first = improved(model, moments_of(rough), rough.size());
    std::vector<const Still*> stills;
    for (const Example& example : rough) stills.push_back(example.still);
    std::vector<Example> examples = align_all(evaluator, first, stills);
    model.channels = first.channels;
    const Moments all = moments_of(examples);

    Model whole = improved(model, all, examples.size());
    whole.edge_tolerance = tolerance;
    const size_t folds = std::min<size_t>(kFolds, examples.size());
    for (size_t fold = 0; fold < folds; ++fold) {
      Moments rest = all;
      size_t frames = examples.size();
      evaluator.use(model);
      for (size_t i = fold; i < examples.size(); i += folds, --frames) rest.add(evaluator, examples[i], -1);
      Model others = improved(model, rest, frames);
      others.edge_tolerance = std::max(tolerance, 0.0);
      // With one frame left, nothing is known of how pixels vary.
      if (frames == 1) others.weights = whole.weights;
      if (fold == 0)
        choose_pooling(
            evaluator, others,
            examples.size() > folds ? std::vector{examples[0], examples[folds]} : std::vector{examples[0]});
      for (size_t c = 0; c < model.channels.size(); ++c) {
        if (fold == 0) whole.channels[c].calibration = others.channels[c].calibration;
        others.channels[c].calibration = whole.channels[c].calibration;
      }
      evaluator.use(others);
      all_statistics.resize(examples.size());
      for (size_t i = fold; i < examples.size(); i += folds)
        all_statistics[i] = evaluator.statistics(examples[i]);
    }
    model = std::move(whole);
    double strain = 0;
    for (const Example& example : examples) {
      for (const double part : example.location.alignment.pose.strain)
        strain = std::max(strain, std::abs(part));
    }
    if (examples.size() >= kMinForSpread) model.max_strain = std::min(kStrainMargin * strain, kMaxStrain);
  }

  const bool few = rough.size() < kMinForSpread;
  model.edge_tolerance = few ? tolerance : std::max(tolerance, 0.0);
  if (model.edge_tolerance > 0) model.noise_range.minimum = NoiseRange().minimum;
  if (few) model.noise_range.maximum = static_cast<int>(256 * kMaxUntaughtChange);
  std::vector<size_t> unlike = calibrate(model, all_statistics);
  if (few) model.baseline.noise_tolerance = kMaxUntaughtChange;
  return unlike;
}

}  // namespace keen
