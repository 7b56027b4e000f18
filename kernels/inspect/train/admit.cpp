#include "kernels/inspect/train/admit.h"

#include "kernels/inspect/health/monitor.h"
#include "kernels/inspect/train/plant.h"

namespace keen {
namespace {

/// Widens all tolerances in steps until the frame is healthy, and then takes back those that it does not
/// need. False if twice the taught ones are too few.
bool widen(Baseline& baseline, const Condition& condition) {
  constexpr double kStep = 1.1, kMost = 2;
  const auto is_healthy = [&] { return HealthMonitor(baseline).diagnose(condition, false) == Reason::none; };
  std::vector<std::pair<double*, double>> tolerances;
  for (double* one : {&baseline.light_tolerance, &baseline.detail_tolerance, &baseline.noise_tolerance,
                      &baseline.clipped_tolerance})
    tolerances.emplace_back(one, *one);
  for (double& one : baseline.trait_tolerances) tolerances.emplace_back(&one, one);
  double factor = 1;
  while (!is_healthy()) {
    if ((factor *= kStep) > kMost) return false;
    for (const auto& [tolerance, taught] : tolerances) *tolerance = taught * factor;
  }
  for (const auto& [tolerance, taught] : tolerances) {
    *tolerance = taught;
    if (!is_healthy()) *tolerance = taught * factor * kStep;
  }
  return true;
}

/// Takes the figures of faults that are planted in that frame, where they are worse.
void measure_again(const Executor& host, const Example& example, Recipe& recipe) {
  Trained trained{.model = recipe.models[0], .camera = recipe.camera, .examples = {example}};
  Planter planter({host}, trained);
  Sensitivity now = planter.measure(trained);
  for (const auto& model : std::span(recipe.models).subspan(1))
    now = best_of(now, planter.measure({.model = model}));
  Sensitivity& before = recipe.teaching.sensitivity;
  for (size_t i = 0; i < std::min(before.size(), now.size()); ++i) {
    if (before[i].contrast == 0 || (now[i].contrast != 0 && now[i].contrast <= before[i].contrast)) continue;
    before[i] = now[i];
    recipe.teaching.is_estimate = true;
  }
}

}  // namespace

void admit(const Executor& host, const Still& still, const std::string& name, Recipe& recipe) {
  const auto refuse = [&](const auto&... cause) {
    throw Error(Fault::settings, "teach: ", name, " cannot be added, since ", cause...);
  };
  const Camera& camera = recipe.camera;
  if ((camera.width != 0 && camera.width != still.bounds().width) ||
      (camera.height != 0 && camera.height != still.bounds().height))
    refuse("it has another size than the taught frames");
  if (std::ssize(recipe.teaching.pictures) == TeachingReport::kMaxPictures)
    refuse("the recipe holds ", TeachingReport::kMaxPictures, " pictures already; teach it afresh");
  const std::optional<Location> location =
      recipe.method().trainer.locate(host, *recipe.models[0], camera, still);
  if (!location) return refuse("the taught product is not found in it");
  const Example example{&still, *location};

  Picture picture;
  picture.set_column_gains(host, camera.column_gains);
  picture.load(host, still);
  Scoring scoring;
  const auto score = [&] {
    std::vector<const Model*> models;
    for (const auto& model : recipe.models) models.push_back(model.get());
    return scoring.score_example(host, models, picture, example);
  };
  score();
  const double before =
      1.0 * scoring.highest_score({0, 0, location->area.width, location->area.height}) / kScoreUnit;
  recipe.teaching.pictures.push_back({.name = name, .score = before, .is_added = true});
  for (auto& model : recipe.models) model = model->method().trainer.admit(host, *model, camera, example);
  if (!widen(recipe.baseline, scoring.condition(score())))
    refuse("its light, focus, noise or width is far from that of the taught frames");
  if (before > kAddedShare * kScoreAtLimit) measure_again(host, example, recipe);
}

}  // namespace keen
