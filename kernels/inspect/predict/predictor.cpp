#include "kernels/inspect/predict/predictor.h"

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

void clear_ignored(const Plane& ignored, Samples& weights) {
  for (int y = 0; ignored.data && y < weights.height; ++y) {
    for (int x = 0; x < weights.width; ++x) {
      if (ignored.row(y)[x] != 0) weights.at(x, y) = 0;
    }
  }
}

/// The whitening filter predicts as poorly beside a mask as at the rim of the frame.
Samples rim_of(const Plane& ignored, int16_t gain) {
  Samples rim(ignored.width, ignored.height, kWhole);
  for (int y = 0; y < rim.height; ++y) {
    for (int x = 0; x < rim.width; ++x) {
      if (ignored.row(y)[x] == 0) continue;
      const Rect near = intersection(Rect{x, y, 1, 1}.grown(kWhiteningRadius), ignored.bounds());
      for (int row = near.y; row < near.bottom(); ++row) std::fill_n(&rim.at(near.x, row), near.width, gain);
    }
  }
  clear_ignored(ignored, rim);
  return rim;
}

bool needs_means(const Model& model, int channel) {
  const ChannelModel& own = model.channels[channel];
  return model.method == Method::texture || own.trust < kWhole || !own.shading.empty();
}

}  // namespace

void Predictor::install(const Executor& executor, const Scene& scene) {
  weights_ = rim_ = {};
  scene.model->method == Method::part_template ? install_part(executor, scene)
                                               : install_surface(executor, scene);
}

void Predictor::install_part(const Executor& executor, const Scene& scene) {
  Still part;
  for (const ChannelModel& channel : scene.model->channels) part.channels.push_back(channel.picture);
  part_.load(executor, part);
  if (scene.landmarks) aligner_.install(executor, *scene.landmarks);
  Samples weights = scene.model->weights;
  clear_ignored(mask_plane(scene.mask.get(), weights.height), weights);
  part_weights_.assign(executor, weights.plane());
  weights_ = weight_memory_.shape(executor, weights.width, weights.height);
  for (size_t i = 0; i < part.channels.size(); ++i)
    expected_[i].shape(executor, weights.width, weights.height);
}

void Predictor::install_surface(const Executor& executor, const Scene& scene) {
  const Model& model = *scene.model;
  const Rect& area = scene.location.area;
  const Plane ignored = scene.mask ? mask_plane(scene.mask.get(), area.bottom()).crop(area) : Plane{};
  if (ignored.data || !model.column_weights.empty() || !model.row_weights.empty()) {
    const auto weight = [](const Samples& line, int index) {
      return line.empty() ? kWhole : line.at(index, 0);
    };
    Samples weights(area.width, area.height);
    for (int y = 0; y < area.height; ++y) {
      for (int x = 0; x < area.width; ++x)
        weights.at(x, y) = std::min<int16_t>(weight(model.column_weights, area.x + x),
                                             weight(model.row_weights, area.y + y));
    }
    clear_ignored(ignored, weights);
    weights_ = weight_memory_.assign(executor, weights.plane());
  }
  if (ignored.data && model.method == Method::texture)
    rim_ = rim_memory_.assign(executor, rim_of(ignored, model.channels[0].whitening.rim_gain).plane());
  if (scene.location.cells) plans_.assign(executor, scene.location.cells->plan.tiles);
  for (int i = 0; i < model.channel_count(); ++i) {
    if (!model.channels[i].shading.empty())
      shading_[i].assign(executor, shading_of(model.channels[i].shading, area).plane());
    if (!needs_means(model, i)) continue;
    auto& [means, medians, rows] = backgrounds_[i];
    for (WorkPlane* squares : {&means, &medians.front(), &medians.back()})
      squares->shape(executor, ceil_div(area.width, kBackgroundSide), ceil_div(area.height, kBackgroundSide));
    rows.shape(executor, area.width, means.plane().height);
  }
}

void Predictor::predict(Sweep& sweep, const Picture& picture, const Scene& scene, const DetectorBank& bank,
                        int* light, PartFit* fit) {
  if (scene.landmarks) {
    aligner_.find(sweep.executor(), picture[0], scene.model->max_strain, scene.edge_tolerance, fit);
  } else if (scene.model->method == Method::part_template) {
    const PartFit given = fit_of(scene.location.alignment, scene.location.area, scene.edge_tolerance);
    sweep.executor().upload({fit, &given, sizeof given});
  }
  for (int channel = 0; channel < scene.model->channel_count(); ++channel) {
    if (scene.model->method == Method::part_template) {
      predict_part(sweep, picture, bank, channel, fit);
    } else {
      predict_surface(sweep, picture[channel].crop(scene.location.area), scene, bank, channel, light);
    }
  }
}

void Predictor::predict_part(Sweep& sweep, const Picture& picture, const DetectorBank& bank, int channel,
                             const PartFit* fit) {
  WarpJob warp{expected_[channel].plane(), {}, part_[channel], part_weights_.plane(), &fit->warp};
  // A camera clips where the template, made brighter, would not.
  if (channel == 0) warp.target_weights = weights_, warp.black = 0, warp.white = picture.tones().white;
  add_stage(sweep, warp);

  add_stage(sweep, TolerateJob{bank.map(channel, kResidualMap), picture[channel], expected_[channel].plane(),
                               weights_, &fit->tolerance});
}

void Predictor::flatten(Sweep& sweep, const Plane& levels, int channel, const Plane& flat) {
  const auto& [means, medians, rows] = backgrounds_[channel];
  add_stage(sweep, SquareMedianJob{medians[0].plane(), means.plane(), 1, 0});
  add_stage(sweep, SquareMedianJob{medians[1].plane(), medians[0].plane(), 0, 1});
  add_stage(sweep, BackgroundRowsJob{rows.plane(), medians[1].plane()});
  add_stage(sweep, FlattenJob{flat, levels, rows.plane(), weights_});
}

void Predictor::predict_surface(Sweep& sweep, const Plane& levels, const Scene& scene,
                                const DetectorBank& bank, int channel, int* light) {
  const ChannelModel& model = scene.model->channels[channel];
  const Plane& means = backgrounds_[channel].means.plane();
  const bool texture = scene.model->method == Method::texture;
  const Plane &residual = bank.map(channel, kResidualMap), &difference = bank.map(channel, kDifferenceMap);
  if (needs_means(*scene.model, channel)) add_stage(sweep, SquareMeanJob{means, levels, weights_});

  if (texture) {
    flatten(sweep, levels, channel, difference);
    add_stage(sweep, WhitenJob{residual, difference, model.whitening});
    if (rim_.data) add_stage(sweep, BlendJob{difference, difference, residual, rim_});
  } else {
    const Plan& plan = scene.location.cells->plan;
    const Plane& error = bank.map(channel, kErrorMap);
    sweep.add<CompareKernel>(CompareJob{levels, plan.grid, plans_.data(), plan.noise_range, residual, error});
    if (model.trust < kWhole) flatten(sweep, levels, channel, difference);
    if (model.trust < kWhole || weights_.data)
      add_stage(sweep, BlendJob{difference, error, residual, weights_, model.trust});
  }

  const Plane& shade = bank.map(channel, kShade44);
  if (model.shading.empty() || !shade.data) return;
  const Plane& taught = shading_[channel].plane();
  if (channel == 0) sweep.add<LightKernel>(LightJob{{levels}, means, taught, light});
  add_stage(sweep, ShadeJob{shade, means, taught, light, kShadePooling, kMaxPooled});
}

}  // namespace keen
