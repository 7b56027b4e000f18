#include "kernels/inspect/score/scoring.h"

#include <cassert>

#include "kernels/support/side_by_side.h"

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
    map_.blur = std::max(map_.blur, own.blur);
    map_.methods.resize(map_.layers.size(), method.name);
    if (i == 0) map_.residual = own.residual, map_.contrast = own.contrast;
    for (ScoreLayer& layer : std::span(map_.layers).subspan(part.first_layer)) {
      if (!layer.contrast.samples.data) layer.contrast = map_.contrast;
    }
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
                    Measurements* measured, bool is_crowded) {
  frame_width_ = picture[0].width;
  side_by_side(executor, static_cast<int>(parts_.size()), [&](int index) {
    const Part& part = parts_[index];
    part.scorer->score(executor, {picture, measured, layers() + part.first_layer, min_contrast, is_crowded});
    if (index == 0)
      dispatch<HealthKernel>(executor, health_.emplace(picture, location_.area, map_.residual,
                                                       &measured->sums, &measured->fit.to_frame));
  });
}

Measurements Scoring::score_example(const Executor& host, std::span<const Model* const> models,
                                    const Picture& picture, const Example& example) {
  prepare(host, models, {example.still->mask, example.still->channel_count(), example.location});
  Measurements measured{};
  align(host, picture, example.location, &measured);
  score(host, picture, kDefaultMinContrast * kLevelsPerGrey, &measured);
  return measured;
}

int Scoring::highest_score(const Rect& box) const {
  int score = 0;
  for (const ScoreLayer& layer : std::span(layers(), map_.layers.size())) {
    const int shift_x = kCellShift + layer.spread_x, shift_y = kCellShift + layer.spread_y;
    for (int y = box.y >> shift_y; y <= (box.bottom() - 1) >> shift_y; ++y) {
      for (int x = box.x >> shift_x; x <= (box.right() - 1) >> shift_x; ++x)
        score = std::max(score, layer.scale.score(level_at(layer.values, x, y)));
    }
  }
  return score;
}

Condition Scoring::condition(const Measurements& measured) const {
  assert(health_);
  Condition condition = health_->condition(measured.sums, measured.noise.size);
  condition.width = location_.material_width();
  if (const LatticeFit* fit = location_.lattice.get()) {
    condition.full_width = frame_width_;
    // With both edges in sight, regular material keeps its width however it wanders.
    const Lattice& lattice = fit->pattern.lattice;
    if (!fit->pattern.is_rough() && location_.area.x > 0 && location_.area.right() < frame_width_)
      condition.width_error =
          std::clamp(static_cast<int>(2 * std::max(std::abs(lattice.a.x), std::abs(lattice.b.x))),
                     kRegularEdgeUncertainty, kEdgeUncertainty);
  }
  return measured.fit.alignment.is_wide ? condition.rotated() : condition;
}

}  // namespace keen
