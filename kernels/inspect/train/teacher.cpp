#include "kernels/inspect/train/teacher.h"

#include "kernels/inspect/score/features/features.h"
#include "kernels/inspect/score/tail.h"
#include "kernels/inspect/train/admit.h"
#include "kernels/inspect/train/choose.h"
#include "kernels/inspect/train/plant.h"
#include "kernels/inspect/train/variants.h"
#include "kernels/inspect/train/warnings.h"

namespace keen {
namespace {

/// Of the pictures alone, with no prediction.
std::vector<Condition> plain_conditions(const Executor& host, std::span<const Still* const> stills) {
  std::vector<Condition> conditions;
  Picture picture;
  WorkPlane weights;
  for (const Still* still : stills) {
    const Rect bounds = still->bounds();
    picture.load(host, *still);
    Residual residual;
    if (still->mask)
      residual.weights =
          weights.assign(host, masked({bounds.width, bounds.height, kQ15One}, still->luma().ignored).plane());
    HealthSums sums{};
    const HealthJob job(picture, bounds, residual, &sums);
    dispatch<HealthKernel>(host, job);
    conditions.push_back(job.condition(sums, 0));
  }
  return conditions;
}

/// For a frame whose depth was only estimated.
void set_depth(Still& still, int depth) {
  const int from = std::exchange(still.tones.depth, depth);
  still.tones.white = kWhite + 1 - quantum_of(depth);
  for (Samples& channel : still.channels) {
    for (int16_t& level : channel.values)
      level = static_cast<int16_t>(from < depth ? level >> (depth - from)
                                                : clamped(level << (from - depth), -kWhite, kWhite));
  }
}

/// Drops frames with far more or less light or detail than most, such as those of an empty belt.
void drop_strays(const Executor& host, std::vector<const Still*>& stills) {
  if (stills.size() < 3) return;
  const std::vector<Condition> conditions = plain_conditions(host, stills);
  const auto is_stray = [&](size_t index, auto figure) {
    const double ratio = (figure(conditions[index]) + 1) / (median_of(conditions, figure) + 1);
    return std::max(ratio, 1 / ratio) > kUnlike;
  };
  std::vector<const Still*> kept;
  for (size_t i = 0; i < stills.size(); ++i) {
    if (!is_stray(i, [](const Condition& c) { return c.light; }) &&
        !is_stray(i, [](const Condition& c) { return c.across + c.down; }))
      kept.push_back(stills[i]);
  }
  if (!kept.empty()) stills = kept;
}

/// Teaches the method that locates the product. The variants are filled in if they are not yet known.
Trained teach_first(const Method& method, TrainingSet& set) {
  std::vector<Variant>& variants = set.variants;
  Trained all = method.trainer.teach(set);
  if (all.trouble != Reason::none)
    throw Error(Fault::settings,
                all.trouble == Reason::too_dark
                    ? "teach: the frames are too dark to be judged"
                    : "teach: most pixels of the frames are black or white, so they cannot be judged");
  if (variants.empty())
    variants = find_variants(set.host, all.examples, set.line_scan || all.examples[0].location.lattice);
  const std::vector<const Still*> kept = all.kept();
  const auto is_kept = [&](const Still* still) { return std::ranges::count(kept, still) > 0; };
  for (const Variant& variant : variants) {
    if (2 * std::ranges::count_if(variant, is_kept) <= std::ssize(variant))
      set.vouched.insert(set.vouched.end(), variant.begin(), variant.end());
  }
  if (kept.size() == all.examples.size()) return all;

  // A frame that was left out of the limits has still had its part in the prediction.
  const auto is_dropped = [&](const Still* still) {
    return !is_kept(still) && std::ranges::count(set.vouched, still) == 0;
  };
  set.origin = set.stills[0];
  std::erase_if(set.stills, is_dropped);
  Trained trained = method.trainer.teach(set);
  std::ranges::copy_if(all.examples, std::back_inserter(trained.examples),
                       [&](const Example& example) { return is_dropped(example.still); });
  return trained;
}

/// Whether it sees small and faint faults so well that it leaves little but noise.
bool sees_well(const Sensitivity& sensitivity, double camera_noise) {
  const double maximum = std::max<double>(kQuietContrast, kQuietSigmas * camera_noise / kLevelsPerGrey);
  return std::ranges::all_of(sensitivity, [&](const TeachingReport::Fault& fault) {
    return (fault.size < kCellSide && &fault != &sensitivity.back()) ||
           (fault.contrast > 0 && fault.contrast <= maximum);
  });
}

/// A pixel method's peaks on parts that vary have a longer tail than it allows for. One that sees nothing
/// that features miss would add little but false alarms, and is left only what is gross.
void raise_limits(Trained& trained, const Trained& features, bool helps) {
  constexpr double kUsualSpread = 0.15, kDeviations = 3, kPastGood = 1.2, kGross = 2, kMaxFactor = 2.5;
  std::vector<double> scores;
  for (const Example& example : trained.examples) scores.push_back(std::max(example.score, 1.0));
  if (scores.size() < kMinForSpread) return;
  // What features take for good is to pass, though one frame alone may hold a fault that only pixels show.
  std::vector<double> of_good{0, 0};
  for (const Still* still : features.kept())
    of_good.push_back(std::ranges::find(trained.examples, still, &Example::still)->score);
  std::ranges::sort(of_good, std::greater());
  const double limit = std::max(Tail(scores, kUsualSpread).limit(kDeviations), kPastGood * of_good[1]);
  const double factor = helps ? std::min(limit / kScoreAtLimit, kMaxFactor)
                              : std::max(kGross * of_good[0] / kScoreAtLimit, kMaxFactor);
  const auto raised = factor > 1 ? trained.model->with_limits_raised(factor) : nullptr;
  if (!raised) return;
  trained.model = raised;
  if (trained.trial_model) trained.trial_model = trained.trial_model->with_limits_raised(factor);
  for (Example& example : trained.examples) example.score /= factor;
}

}  // namespace

Recipe recipe_of(const Executor& host, const Trained& trained, const Still& still) {
  Recipe recipe{trained.camera,
                trained.baseline ? *trained.baseline : Baseline(plain_conditions(host, trained.kept())),
                {trained.model}};
  recipe.camera.depth = still.tones.depth;
  recipe.camera.channels = still.channel_count();
  return recipe;
}

void Teacher::add(Still still) {
  const auto bytes =
      static_cast<int64_t>(still.channels.size() * still.channels[0].values.size() * sizeof(int16_t));
  capacity_ = std::min<uint64_t>(capacity_, std::max<int64_t>(kMaxTaughtBytes / bytes, 2 * kMinForSpread));
  while (frames_.size() >= capacity_)
    frames_.erase(frames_.begin() + random_.between(1, static_cast<int>(frames_.size()) - 1));
  frames_.push_back({std::move(still), name_});
}

/// Colour counts if most frames have it, and an estimated depth is that of the brightest frame.
std::vector<const Still*> Teacher::make_alike(std::vector<std::string>& warnings) {
  Tones deepest = frames_[0].still.tones;
  std::vector<std::string> grey, coloured;
  for (const Frame& frame : frames_) {
    (frame.still.channel_count() > 1 ? coloured : grey).push_back(frame.name);
    if (frame.still.tones.estimated && frame.still.tones.depth > deepest.depth) deepest = frame.still.tones;
  }
  const int channels = coloured.size() >= grey.size() ? kMaxChannels : 1;
  if (!grey.empty() && !coloured.empty())
    warnings.push_back(
        channels > 1
            ? "these frames are grey among colour ones, so they are not taught: " + listed(grey)
            : "most frames are grey, so no colour is taught; these have colour: " + listed(coloured));
  std::vector<const Still*> stills;
  for (Frame& frame : frames_) {
    if (frame.still.channel_count() < channels) continue;
    stills.push_back(&frame.still);
    frame.still.channels.resize(channels);
    if (frame.still.tones.estimated && deepest.estimated) set_depth(frame.still, deepest.depth);
  }
  return stills;
}

TeachingReport Teacher::report_on(std::span<const Trained* const> all,
                                  std::span<const Variant> variants) const {
  TeachingReport report;
  for (const Frame& frame : frames_) {
    TeachingReport::Picture& picture = report.pictures.emplace_back(TeachingReport::Picture{frame.name});
    for (const Trained* trained : all) {
      const auto example = std::ranges::find(trained->examples, &frame.still, &Example::still);
      // The last method is taught all that it does not find odd itself.
      picture.is_odd = example == trained->examples.end() || example->is_odd ||
                       (picture.is_odd && picture.score >= kScoreAtLimit);
      if (example != trained->examples.end()) picture.score = std::max(picture.score, example->score);
    }
    for (int i = 0; i < std::ssize(variants); ++i) {
      if (!picture.is_odd && std::ranges::count(variants[i], &frame.still) > 0) picture.variant = i + 1;
    }
  }
  return report;
}

TrainingResult Teacher::add_to(const Executor& executor, Recipe recipe) {
  if (seen_ > frames_.size())
    throw Error(Fault::settings, "teach: at most ", frames_.size(), " such frames can be added at a time");
  const Executor host = executor.host();
  for (auto& [still, name] : frames_) {
    if (still.channel_count() < recipe.camera.channels)
      throw Error(Fault::settings, "teach: ", name, " is grey, and the recipe was taught in colour");
    still.channels.resize(recipe.camera.channels);
    if (still.tones.estimated && recipe.camera.depth > 8) set_depth(still, recipe.camera.depth);
    admit(host, still, name, recipe);
  }
  return {std::move(recipe)};
}

TrainingResult Teacher::teach(const Executor& executor, const TrainingOptions& options) {
  TrainingResult result;
  const Executor host = executor.host();
  TrainingSet set{host,
                  make_alike(result.warnings),
                  options.lattice,
                  options.edge_tolerance,
                  options.line_scan,
                  options.pose_tolerance};
  if (options.features == Features::on) feature_weights(host);
  drop_strays(host, set.stills);
  const Method* method = options.method ? options.method : choose_method(set);
  for (size_t i = 1; set.stills.size() >= kMinForSpread && i < set.stills.size(); i += kHeldOutOneIn)
    set.held_out.push_back(set.stills[i]);
  Trained first = teach_first(*method, set);

  Planter planter(set, first);
  Sensitivity sensitivity = planter.measure(first);
  set.is_quiet = sees_well(sensitivity, first.camera_noise);
  set.first = &first;
  Trained features;
  std::vector<const Trained*> all{&first};
  // One frame cannot show what features are to allow for. A template is blind where variants differ.
  if (options.features == Features::on ||
      (options.features == Features::automatic && (!set.is_quiet || !set.variants.empty()) &&
       first.kept().size() > 1)) {
    features = kFeaturesMethod.trainer.teach(set);
    all.push_back(&features);
    const Vec2 step = static_cast<const FeatureModel&>(*features.model).shape.step;
    const Sensitivity of_features =
        planter.measure(features, static_cast<int>(std::min(step.x, step.y) * kPatchSide / 4));
    if (!set.is_quiet) raise_limits(first, features, best_of(sensitivity, of_features) != of_features);
    sensitivity = best_of(planter.measure(first), of_features);
  }
  if (sensitivity.back().contrast == 0 && planter.share_seen(all, planter.gross_size(), 255) < 0.5)
    throw Error(Fault::settings, "teach: the frames differ so much that a black or white square of ",
                planter.gross_size(), " px would pass; teach one product at a time, in steady light",
                all.size() == 1 ? ", or set features=on" : "");

  Recipe& recipe = result.recipe = recipe_of(host, first, *set.stills[0]);
  if (features.model) recipe.models.push_back(features.model);
  recipe.teaching = report_on(all, set.variants);
  recipe.camera.taught_frames =
      static_cast<int>(std::ranges::count(recipe.teaching.pictures, false, &TeachingReport::Picture::is_odd));
  recipe.teaching.sensitivity = sensitivity;
  recipe.teaching.is_estimate = planter.is_estimate();
  add_warnings(recipe.teaching, result.warnings);
  return result;
}

}  // namespace keen
