#include "kernels/inspect/score/bank/maps.h"

namespace keen {
namespace {

/// A map's sample for a wide defect of 2^15 levels.
int unit_of(const Model& model, int channel, MapName map) {
  const Calibration& calibration = model.channels[channel].calibration;
  if (map == kResidualMap) return kWhole + 1;
  if (is_shade(map) && model.method != Method::part_template) return kShadePooling;
  if (is_energy(map)) return calibration.energy_pooling;
  return kMapSpecs[map].derivation == Derivation::ridge ? (calibration.pooling + 1) / 2 : calibration.pooling;
}

/// In sixteenths: the mean size that the rounding of samples gives a map, and at least one of its own steps.
int min_size_of(const Model& model, int channel, MapName map) {
  const MapSpec& spec = kMapSpecs[map];
  const bool keeps_mean = is_energy(map) && spec.derivation != Derivation::crest;
  const double sigma = kRoundingNoise * quantum_of(model.depth) * unit_of(model, channel, map) / 32768;
  const double size =
      16 * sigma / kSigmaPerSize / (keeps_mean ? 1 : std::sqrt(1 << (spec.shift_x + spec.shift_y)));
  return std::max(static_cast<int>(size), 16);
}

bool is_its_parent(const Model& model, int channel, MapName map) {
  const bool part = model.method == Method::part_template, pitch = model.method == Method::pitch;
  if (map == kErrorMap) return !pitch;
  if (map == kDifferenceMap) return part || (pitch && model.channels[channel].trust == kWhole);
  return map == kShade44 && part;
}

}  // namespace

void DetectorBank::install(const Executor& executor, const Model& model, int width, int height) {
  width_ = width, height_ = height;
  maps_ = {};
  rounds_.clear(), layers_.clear(), origins_.clear();
  for (int map = 0; map < kMaps; ++map) {
    for (int channel = 0; channel < model.channel_count(); ++channel)
      add_layer(executor, model, channel, static_cast<MapName>(map));
  }
  for (int channel = 0; channel < model.channel_count(); ++channel) {
    for (const MapName given : {kErrorMap, kDifferenceMap}) provide(executor, model, channel, given);
  }
  placed_.assign(executor, layers_);
}

int DetectorBank::provide(const Executor& executor, const Model& model, int channel, MapName name) {
  Plane& map = maps_[channel][name];
  int& rounds = rounds_taken_[channel][name];
  if (map.data) return rounds;
  const MapSpec &spec = kMapSpecs[name], &parent = kMapSpecs[spec.parent];
  if (is_its_parent(model, channel, name)) {
    rounds = provide(executor, model, channel, spec.parent);
    map = maps_[channel][spec.parent];
    return rounds;
  }
  map = map_memory_[channel][name].shape(executor, ceil_div(width_, 1 << spec.shift_x),
                                         ceil_div(height_, 1 << spec.shift_y));
  if (spec.derivation == Derivation::given) return rounds = 0;

  rounds = provide(executor, model, channel, spec.parent) + 1;
  const bool looks_aside = spec.derivation >= Derivation::ridge;
  const Calibration& calibration = model.channels[channel].calibration;
  rounds_.resize(std::max<size_t>(rounds_.size(), rounds));
  rounds_[rounds - 1].push_back({map, maps_[channel][spec.parent], spec.derivation,
                                 looks_aside ? spec.runs_down() : spec.shift_x > parent.shift_x,
                                 looks_aside ? !spec.runs_down() : spec.shift_y > parent.shift_y,
                                 is_energy(name) ? calibration.energy_pooling : calibration.pooling});
  return rounds;
}

void DetectorBank::add_layer(const Executor& executor, const Model& model, int channel, MapName name) {
  const Calibration& calibration = model.channels[channel].calibration;
  Origin origin{channel, name};
  DetectorMap layer{.name = name, .limit = INT32_MAX};
  for (int i = 0; i < kDetectors; ++i) {
    if (kDetectorSpecs[i].map != name || calibration.limits[i] == 0) continue;
    origin.detectors.push_back(i);
    layer.limit = std::min(layer.limit, calibration.limits[i]);
  }
  if (origin.detectors.empty()) return;

  const MapSpec& spec = kMapSpecs[name];
  const MapName signs = is_energy(name) ? kSum11 : name;
  const MapName sized = name == kResidualMap ? kErrorMap : name;
  for (const MapName needed : {name, signs, sized}) provide(executor, model, channel, needed);
  layer.map = maps_[channel][name], layer.signs = maps_[channel][signs], layer.sized = maps_[channel][sized];
  layer.shift_x = spec.shift_x, layer.shift_y = spec.shift_y;
  layer.peaks = peak_memory_[channel][name].shape(executor, ceil_div(layer.map.width, 1 << layer.group_x()),
                                                  ceil_div(layer.map.height, 1 << layer.group_y()));
  layer.signs_shift_x = kMapSpecs[signs].shift_x, layer.signs_shift_y = kMapSpecs[signs].shift_y;
  layer.signs_unit = unit_of(model, channel, signs);
  layer.runs_down = spec.runs_down();
  layer.one_sided = is_energy(name);
  layer.min_size = min_size_of(model, channel, name);
  layer.usual_size = std::max(calibration.usual_sizes[name], layer.min_size);

  int along = 1, aside = 1;
  for (const int i : origin.detectors) {
    const auto [map, shape, slope] = kDetectorSpecs[i];
    layer.detectors[layer.count++] = {shape, slope, fraction_of(1.0 * layer.limit / calibration.limits[i]),
                                      unit_of(model, channel, name) * weight_of(shape)};
    if (shape == Shape::line)
      along = kLineRadius, aside = std::max(aside, kRidgeRadius + line_aside(kLineRadius, slope));
    if (is_energy(name) && shape == Shape::spot) layer.base_weight = weight_of(shape);
  }
  // A sample is made from pixels up to one and a half samples away.
  const auto cells = [](int samples, int shift) {
    return ceil_div((2 * samples + 3) << shift, 2 * kCellSide);
  };
  layer.radius_x = cells(layer.runs_down ? aside : along, spec.shift_x);
  layer.radius_y = cells(layer.runs_down ? along : aside, spec.shift_y);
  layers_.push_back(layer);
  origins_.push_back(std::move(origin));
}

void DetectorBank::derive(Sweep& sweep) const {
  for (const std::vector<MapJob>& round : rounds_) sweep.add<MapKernel>(std::span(round));
}

}  // namespace keen
