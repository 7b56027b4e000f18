// Each frame's residual is warped back onto the template and summed there. Adding the mean residual to the
// template, twice, gives the picture that predicts the frames best, with the blur of interpolation taken out.
#include "common/numerics.h"
#include "common/random.h"
#include "kernels/inspect/score/template/template.h"
#include "kernels/inspect/score/texture/texture.h"

namespace keen {
namespace {

/// A frame that would be refused for its pose counts as one with a clear fault.
constexpr double kScoreOfStray = 100;

/// Sums of residuals at each pixel of the template.
struct Moments {
  std::vector<int16_t> counts;
  std::vector<std::vector<float>> sums, squares;  ///< for each channel

  explicit Moments(const TemplateModel& model)
      : counts(model.part.weights.values.size()),
        sums(model.channels.size(), std::vector<float>(counts.size())),
        squares(sums) {}

  /// The evaluator must use a model with even weights and no tolerance. `times` is 1 or -1.
  void add(Evaluator& evaluator, const Example& example, int times) {
    const Still unmasked{example.still->channels, example.still->tones};
    const DetectorBank& bank = evaluator.predict({&unmasked, example.location});
    Samples residual(unmasked.bounds().width, unmasked.bounds().height), seen = residual;
    const WarpMap back = warp_map(example.location.alignment->pose, unmasked.bounds(), unmasked.bounds());
    for (size_t c = 0; c < sums.size(); ++c) {
      run_stage(evaluator.executor(),
                WarpJob{residual.plane(), seen.plane(), bank.map(static_cast<int>(c), kResidualMap),
                        evaluator.runs().weights, &back});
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

void add_mean(const Moments& moments, TemplateModel& model) {
  for (size_t c = 0; c < model.channels.size(); ++c) {
    std::vector<int16_t>& picture = model.part.channels[c].values;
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
      const auto weight = static_cast<int16_t>(
          1 + (kQ15One - 1) * std::sqrt(usual / std::max(seen, usual + misfit * misfit)));
      weights.at(x, y) = std::min(weights.at(x, y), weight);
    }
  }
}

/// A belt fades from the mean of loose parts. Detail that stays may be the part's own, and must be judged.
void keep_rich_surroundings(TaughtPart& part) {
  if (part.is_loose && !part.outline.has_most_edges) std::ranges::fill(part.outline.squares.values, 1);
}

/// The template and its weights from the residuals that `frames` frames leave under `model`.
TemplateModel improved(TemplateModel model, const Moments& moments, size_t frames) {
  add_mean(moments, model);
  const auto minimum = static_cast<float>(std::pow(kRoundingNoise * quantum_of(model.depth), 2));
  for (size_t c = 0; c < model.channels.size(); ++c) {
    std::vector<float> variances =
        variances_of(moments, c, model.part.weights.width, model.part.weights.height);
    lower_weights(model.part.channels[c], variances, usual_variance(variances, minimum), model.part.weights);
  }
  // At the rim, few of the frames may have shown the part.
  const int min_count = static_cast<int>(std::min<size_t>(frames, kMinForSpread - 1));
  for (size_t i = 0; i < moments.counts.size(); ++i) {
    if (moments.counts[i] < min_count) model.part.weights.values[i] = 0;
  }
  if (model.part.is_loose) model.part.weights = model.part.outline.cut(std::move(model.part.weights));
  return model;
}

/// With one picture, a second is made up: it has the noise that two pictures like it would differ by.
FrameStatistics statistics_of_one(Evaluator& evaluator, TemplateModel& model, const Still& still) {
  const Trained plain = kTextureMethod.trainer.learn(evaluator.executor(), {&still});
  const auto& texture = static_cast<const BankModel&>(*plain.model);
  Still other = still;
  Random random(1);
  for (size_t c = 0; c < other.channels.size(); ++c) {
    const double sigma = std::sqrt(2.0) * kSigmaPerSize * texture.channels[c].usual_sizes[kResidualMap] / 16;
    lower_weights(still.channels[c], {}, static_cast<float>(sigma * sigma), model.part.weights);
    for (int16_t& level : other.channels[c].values)
      level = static_cast<int16_t>(
          clamped(level + static_cast<int>(sigma * random.normal_pair().first), -kWhite / 2, kWhite));
  }
  keep_rich_surroundings(model.part);
  if (model.part.is_loose) model.part.weights = model.part.outline.cut(std::move(model.part.weights));
  const Example made_up{&other,
                        {.area = still.bounds(), .alignment = Alignment{.is_wide = model.part.is_loose}}};
  choose_pooling(evaluator, model, {&made_up, 1});
  FrameStatistics statistics = evaluator.statistics(made_up);
  const double noise = statistics.condition.noise;
  statistics.condition = evaluator.measure({&still, made_up.location}).condition;
  statistics.condition.noise = noise;
  return statistics;
}

bool is_found(const Example& example) { return example.location.alignment->presence == Presence::found; }

std::vector<const Still*> stills_of(std::span<const Example> examples) {
  std::vector<const Still*> stills(examples.size());
  std::ranges::transform(examples, stills.begin(), &Example::still);
  return stills;
}

/// Makes `model` the mean of the examples, and aligns those on it. Gives the statistics of each under a model
/// that was made without it, and in `trial` the part as it is without the frames that are held out.
std::vector<FrameStatistics> cross_validate(Evaluator& evaluator, TemplateModel& model,
                                            std::vector<Example>& examples, const TrainingSet& set,
                                            TaughtPart& trial) {
  const double edge_tolerance = std::max(set.edge_tolerance, 0.0);
  const auto moments_of_all = [&] {
    Moments moments(model);
    evaluator.use(model);
    for (const Example& example : examples) moments.add(evaluator, example, 1);
    return moments;
  };
  // Once it is known what varies, such as a belt, the parts are aligned without it.
  TemplateModel first = improved(model, moments_of_all(), examples.size());
  // The mean picture has less noise, and shows all that the part may cover.
  const Outline outline = find_outline(evaluator.executor(), first.part.channels,
                                       examples[0].still->luma().ignored, examples.size() >= kMinForSpread);
  model.part.outline.busy = outline.busy;
  if (!outline.fills_picture()) model.part.outline = first.part.outline = outline;
  keep_rich_surroundings(model.part);
  const std::vector<Example> again = align_all(evaluator, first.part, stills_of(examples));
  for (size_t i = 0; i < examples.size(); ++i) {
    if (is_found(again[i])) examples[i] = again[i];
  }
  model.part.channels = first.part.channels;
  const Moments all = moments_of_all();

  TemplateModel whole = improved(model, all, examples.size());
  std::vector<FrameStatistics> all_statistics(examples.size());
  const size_t folds = std::min<size_t>(kFolds, examples.size());
  for (size_t fold = 0; fold < folds; ++fold) {
    Moments rest = all;
    std::vector<Example> left_out;
    evaluator.use(model);
    for (size_t i = fold; i < examples.size(); i += folds) {
      rest.add(evaluator, examples[i], -1);
      left_out.emplace_back(examples[i]).location.edge_tolerance = edge_tolerance;
    }
    TemplateModel others = improved(model, rest, examples.size() - left_out.size());
    // With one frame left, nothing is known of how pixels vary.
    if (examples.size() - left_out.size() == 1) others.part.weights = whole.part.weights;
    if (fold == 0) {
      choose_pooling(evaluator, others, std::span(left_out).first(std::min<size_t>(2, left_out.size())));
      whole.channels = others.channels;
    }
    others.channels = whole.channels;
    evaluator.use(others);
    for (size_t i = 0; i < left_out.size(); ++i)
      all_statistics[fold + i * folds] = evaluator.statistics(left_out[i]);
  }
  Moments rest = all;
  size_t count = examples.size();
  evaluator.use(model);
  for (const Example& example : examples) {
    if (std::ranges::count(set.held_out, example.still) > 0) rest.add(evaluator, example, -1), --count;
  }
  if (count < examples.size() && count > 1) trial = improved(model, rest, count).part;
  model = std::move(whole);
  return all_statistics;
}

double largest_strain(std::span<const Example> examples) {
  double largest = 0;
  for (const Example& example : examples) {
    for (const double part : example.location.alignment->pose.strain())
      largest = std::max(largest, std::abs(part));
  }
  return largest;
}

/// A few parts that lie apart from all others are not to widen what is accepted.
void mark_strays(std::span<Example> examples, auto find_strays) {
  if (examples.size() < kMinForSpread) return;
  std::vector<AffineMap> poses;
  for (const Example& example : examples) poses.push_back(example.location.alignment->pose);
  const std::vector<bool> is_stray = find_strays(poses, fair_share_of(examples.size()));
  if (2 * std::ranges::count(is_stray, true) >= std::ssize(examples)) return;
  for (size_t i = 0; i < examples.size(); ++i) {
    if (is_stray[i]) examples[i].is_odd = true, examples[i].score = kScoreOfStray;
  }
}

std::vector<Example> found_at_usual_angles(Evaluator& evaluator, const TaughtPart& part,
                                           const TrainingSet& set) {
  std::vector<Example> examples = align_all(evaluator, part, set.stills);
  if (!set.origin && !is_found(examples[0]))
    throw Error(Fault::settings,
                "teach: the first frame has too little detail for a template; try method=texture");
  std::erase_if(examples, std::not_fn(is_found));
  mark_strays(examples, stray_angles);
  std::erase_if(examples, std::mem_fn(&Example::is_odd));
  return examples;
}

/// What lies outside the template's picture is never judged, so a loose part must be whole in it.
const Still* whole_part(const Executor& host, std::span<const Example> examples) {
  const auto is_whole = [&](const Example& example) {
    return !find_outline(host, example.still->channels, example.still->luma().ignored).touches_rim();
  };
  // A part that seldom keeps clear of the rim is about as large as the frame.
  if (2 * std::ranges::count_if(examples, is_whole) <= std::ssize(examples)) return nullptr;
  return std::ranges::find_if(examples, is_whole)->still;
}

/// The frames in which the part is found. It is loose if more than an odd one shows it far from the first's
/// pose.
std::vector<Example> located(Evaluator& evaluator, TaughtPart& part, const TrainingSet& set) {
  std::vector<Example> examples = found_at_usual_angles(evaluator, part, set);
  const auto is_far = [](const Example& example) {
    return !is_near_taught(example.location.alignment->pose, example.location.area);
  };
  const size_t far = std::ranges::count_if(examples, is_far);
  part.is_loose =
      far > (examples.size() < 2 * kMinForSpread ? 0 : ceil_div<size_t>(examples.size(), kUnlikeOneIn * 2)) ||
      !is_near_taught(set.pose_tolerance);
  if (part.is_loose) {
    examples = found_at_usual_angles(evaluator, part, set);
  } else {
    std::erase_if(examples, is_far);
  }
  check_most_located(examples.size(), set.stills.size(), "do not show the part of the first");
  return examples;
}

}  // namespace

std::vector<Example> align_all(Evaluator& evaluator, const TaughtPart& part,
                               std::span<const Still* const> stills) {
  Aligner aligner;
  aligner.install(evaluator.executor(), Landmarks(evaluator.executor(), part, stills[0]->mask.get()));
  std::vector<Example> examples;
  for (const Still* still : stills) {
    PartFit fit;
    aligner.find(evaluator.executor(), evaluator.load(*still)[0], 0, &fit);
    examples.push_back({still, {.area = still->bounds(), .alignment = fit.alignment}});
  }
  return examples;
}

Trained TemplateTrainer::teach(const TrainingSet& set) const {
  const Rect bounds = set.stills[0]->bounds();
  if (!set.all_have(&Rect::width) || !set.all_have(&Rect::height))
    throw Error(Fault::settings, "teach: a template needs frames of one size");
  if (bounds.height < kMinLearntSide)
    throw Error(Fault::settings, "teach: the frames are ", bounds.height, " px high, and a template needs ",
                kMinLearntSide);
  Evaluator evaluator(set.host);
  const auto model = std::make_shared<TemplateModel>(set.origin ? *set.origin : *set.stills[0]);
  model->part.outline = find_outline(set.host, model->part.channels, set.stills[0]->luma().ignored);
  std::vector<Example> examples = located(evaluator, model->part, set);

  if (const Still* whole = model->part.is_loose && model->part.outline.touches_rim() && !set.stills[0]->mask
                               ? whole_part(set.host, examples)
                               : nullptr) {
    TrainingSet from_whole = set;
    from_whole.origin = whole;
    return teach(from_whole);
  }

  const bool few = examples.size() < kMinForSpread;
  const double fixed_tolerance = std::max(set.edge_tolerance, 0.0);
  TaughtPart trial;
  const std::vector<FrameStatistics> all_statistics =
      examples.size() == 1 ? std::vector{statistics_of_one(evaluator, *model, *examples[0].still)}
                           : cross_validate(evaluator, *model, examples, set, trial);
  model->part.edge_tolerance = few ? set.edge_tolerance : fixed_tolerance;
  if (!few) model->part.max_strain = std::min(kStrainMargin * largest_strain(examples), kMaxStrain);
  if (fixed_tolerance > 0) model->noise_range.minimum = NoiseRange().minimum;
  if (few) model->noise_range.maximum = static_cast<int>(256 * kMaxUntaughtChange);
  const std::vector<Condition> conditions = calibrate(*model, examples, all_statistics, set.vouched);
  // Only the mean template measures sizes well enough.
  mark_strays(examples, stray_sizes);
  std::vector<Alignment> seen;
  for (const Example& example : examples) {
    if (!example.is_odd) seen.push_back(*example.location.alignment);
  }
  model->part.accepted = PoseRange(seen, set.pose_tolerance);
  // It holds no trait, since the template's picture holds all that those do.
  Baseline baseline(conditions);
  if (few) baseline.noise_tolerance = kMaxUntaughtChange;
  for (Example& example : examples) example.location.edge_tolerance = model->part.edge_tolerance;
  Trained trained{model,        {.width = bounds.width, .height = bounds.height},
                  baseline,     examples,
                  Reason::none, baseline.usual.noise};
  if (!trial.weights.empty()) {
    const auto trial_model = std::make_shared<TemplateModel>(*model);
    trial_model->part.channels = std::move(trial.channels);
    trial_model->part.weights = std::move(trial.weights);
    trained.trial_model = trial_model;
  }
  return trained;
}

}  // namespace keen
