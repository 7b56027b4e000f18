#include "kernels/inspect/score/surface/surface.h"

namespace keen {
namespace {

/// The taught shading at the squares of an area, which need not line up with the frame's.
Samples shading_of(const Samples& taught, const Rect& area) {
  Samples shading(ceil_div(area.width, kBackgroundSide), ceil_div(area.height, kBackgroundSide));
  const auto mixed = [](int a, int b, int pixels) {
    if (pixels == 0) return a;
    return a == kUnknownLevel || b == kUnknownLevel ? kUnknownLevel : a + (b - a) * pixels / kBackgroundSide;
  };
  for (int y = 0; y < shading.height; ++y) {
    for (int x = 0; x < shading.width; ++x) {
      const auto at = [&](int dx, int dy) {
        return taught.at(replicate(area.x / kBackgroundSide + x + dx, taught.width),
                         replicate(area.y / kBackgroundSide + y + dy, taught.height));
      };
      const auto row = [&](int dy) { return mixed(at(0, dy), at(1, dy), area.x % kBackgroundSide); };
      shading.at(x, y) = static_cast<int16_t>(mixed(row(0), row(1), area.y % kBackgroundSide));
    }
  }
  return shading;
}

Samples weights_in(const SurfaceModel& model, const Rect& area) {
  const auto weight = [](const Samples& line, int index) {
    return line.empty() ? kQ15One : line.at(index, 0);
  };
  Samples weights(area.width, area.height);
  for (int y = 0; y < area.height; ++y) {
    for (int x = 0; x < area.width; ++x)
      weights.at(x, y) =
          std::min<int16_t>(weight(model.column_weights, area.x + x), weight(model.row_weights, area.y + y));
  }
  return weights;
}

}  // namespace

void SurfaceModel::fields(Archive& archive, const Camera& camera, int version) {
  for (const auto& [weights, length] :
       {std::pair{&column_weights, camera.width}, {&row_weights, camera.height}}) {
    archive.plane(*weights, 0, kQ15One);
    archive.require(weights->empty() || weights->has_size(length, 1));
  }
  for (int i = 0; i < camera.channels; ++i) {
    archive.plane(shading[i], i == 0 ? 0 : -kWhite, kWhite, kUnknownLevel);
    archive.require(has_shade() ? shading[i].has_size(ceil_div(camera.width, kBackgroundSide),
                                                      std::max(1, ceil_div(camera.height, kBackgroundSide)))
                                : shading[i].empty());
  }
  BankModel::fields(archive, camera, version);
}

Samples SurfaceModel::pixel_weights() const {
  return weights_in(*this, {0, 0, std::max(column_weights.width, 1), std::max(row_weights.width, 1)});
}

Residual SurfaceScorer::prepare_prediction(const Executor& executor, const Model& model, const Scene& scene) {
  model_ = &static_cast<const SurfaceModel&>(model);
  area_ = scene.location.area;
  weights_ = {};
  if (scene.mask || !model_->column_weights.empty() || !model_->row_weights.empty()) {
    weights_ = weight_memory_.assign(executor, masked(weights_in(*model_, area_), scene.ignored()).plane());
  }
  for (int i = 0; i < scene.channels; ++i) {
    if (!needs_means(i)) continue;
    auto& [means, across, medians, rows, shading] = backgrounds_[i];
    if (model_->has_shade()) shading.assign(executor, shading_of(model_->shading[i], area_).plane());
    for (WorkPlane* squares : {&means, &across, &medians})
      squares->shape(executor, ceil_div(area_.width, kBackgroundSide),
                     ceil_div(area_.height, kBackgroundSide));
    rows.shape(executor, area_.width, means.plane().height);
  }
  light_.resize(executor, 1);
  return {.weights = weights_, .hollow_from = 0};
}

void SurfaceScorer::predict(Sweep& sweep, const ScoreJob& job) {
  for (int channel = 0; channel < job.picture.channels(); ++channel) {
    const Plane levels = job.picture[channel].crop(area_);
    const Plane &means = backgrounds_[channel].means.plane(), &taught = backgrounds_[channel].shading.plane();
    if (needs_means(channel)) add_stage(sweep, SquareMeanJob{means, levels, weights_});
    predict_channel(sweep, levels, channel);

    const Plane& shade = bank().map(channel, kShade44);
    if (!shade.data) continue;
    if (channel == 0) sweep.add<LightKernel>(LightJob{{levels}, means, taught, light_.data()});
    add_stage(sweep, ShadeJob{shade, means, taught, light_.data(), kShadePooling, kMaxPooled});
  }
}

void SurfaceScorer::flatten(Sweep& sweep, const Plane& levels, int channel) {
  const auto& [means, across, medians, rows, shading] = backgrounds_[channel];
  add_stage(sweep, SquareMedianJob{across.plane(), means.plane(), 1, 0});
  add_stage(sweep, SquareMedianJob{medians.plane(), across.plane(), 0, 1});
  add_stage(sweep, BackgroundRowsJob{rows.plane(), medians.plane()});
  add_stage(sweep, FlattenJob{bank().map(channel, kDifferenceMap), levels, rows.plane(), weights_});
}

}  // namespace keen
