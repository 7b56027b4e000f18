#include "kernels/inspect/score/scoring.h"

#include <cassert>

namespace keen {

void Scoring::prepare(const Executor& executor, std::span<const Model* const> models, const Scene& scene) {
  assert(!models.empty() && !scene.location.area.empty());
  location_ = scene.location;
  if (location_.landmarks) aligner_.install(executor, *location_.landmarks);
  map_ = {};
  parts_.resize(models.size());
  for (size_t i = 0; i < models.size(); ++i) {
    Part& part = parts_[i];
    const Method& method = models[i]->method();
    if (part.method != &method) part = {&method, method.make_scorer()};
    const ScoreMap own = part.scorer->prepare(executor, *models[i], scene);
    part.first_layer = map_.layers.size();
    map_.layers.insert(map_.layers.end(), own.layers.begin(), own.layers.end());
    if (i == 0) map_.residual = own.residual;
  }
  assert(map_.layers.size() <= kMaxLayers);
  layers_.assign(executor, map_.layers);
}

void Scoring::align(const Executor& executor, const Picture& picture, const Location& location,
                    Measurements* measured) {
  if (location.alignment) {
    const PartFit given = fit_of(*location.alignment, location.area, location.edge_tolerance);
    executor.upload({&measured->fit, &given, sizeof given});
  } else if (location.landmarks) {
    aligner_.find(executor, picture[0], location.edge_tolerance, &measured->fit);
  }
}

void Scoring::score(const Executor& executor, const Picture& picture, int min_contrast,
                    Measurements* measured) {
  // The first goes last, since the noise is that of its residual.
  for (auto part = parts_.rbegin(); part != parts_.rend(); ++part)
    part->scorer->score(executor, {picture, measured, layers() + part->first_layer, min_contrast});
  dispatch<HealthKernel>(executor, health_.emplace(picture, location_.area, map_.residual, &measured->sums));
}

Condition Scoring::condition(const Measurements& measured) const {
  assert(health_);
  Condition condition = health_->condition(measured.sums, measured.noise.size);
  condition.width = location_.material_width();
  return condition;
}

}  // namespace keen
