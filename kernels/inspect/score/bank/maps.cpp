#include "kernels/inspect/score/bank/maps.h"

namespace keen {
namespace {

/// A map's sample for a wide defect of 2^15 levels.
int unit_of(const BankModel& model, int channel, MapName map) {
  const Calibration& calibration = model.channels[channel];
  if (map == kResidualMap) return kQ15One + 1;
  if (is_shade(map) && model.predicts(kShade44, channel)) return kShadePooling;
  if (is_energy(map)) return calibration.energy_pooling;
  return kMapSpecs[map].derivation == Derivation::ridge ? (calibration.pooling + 1) / 2 : calibration.pooling;
}

/// In sixteenths: the mean size that the rounding of samples gives a map, and at least one of its own steps.
int min_size_of(const BankModel& model, int channel, MapName map) {
  const MapSpec& spec = kMapSpecs[map];
  const bool keeps_mean = is_energy(map) && spec.derivation != Derivation::crest;
  const double sigma = kRoundingNoise * quantum_of(model.depth) * unit_of(model, channel, map) / 32768;
  const double size =
      16 * sigma / kSigmaPerSize / (keeps_mean ? 1 : std::sqrt(1 << (spec.shift_x + spec.shift_y)));
  return std::max(static_cast<int>(size), 16);
}

}  // namespace

std::vector<ScoreLayer> DetectorBank::install(const Executor& executor, const BankModel& model, int channels,
                                              const Rect& area) {
  width_ = area.width, height_ = area.height;
  maps_ = {};
  rounds_.clear(), layers_.clear(), origins_.clear(), scored_.clear();
  for (int map = 0; map < kMaps; ++map) {
    for (int channel = 0; channel < channels; ++channel)
      add_layer(executor, model, channel, static_cast<MapName>(map));
  }
  for (int channel = 0; channel < channels; ++channel) {
    for (const MapName given : {kErrorMap, kDifferenceMap}) provide(executor, model, channel, given);
  }
  placed_.assign(executor, layers_);
  return scored_;
}

int DetectorBank::provide(const Executor& executor, const BankModel& model, int channel, MapName name) {
  Plane& map = maps_[channel][name];
  int& rounds = rounds_taken_[channel][name];
  if (map.data) return rounds;
  const MapSpec &spec = kMapSpecs[name], &parent = kMapSpecs[spec.parent];
  if (spec.derivation == Derivation::given && name != kResidualMap && !model.predicts(name, channel)) {
    rounds = provide(executor, model, channel, spec.parent);
    map = maps_[channel][spec.parent];
    return rounds;
  }
  map = map_memory_[channel][name].shape(executor, ceil_div(width_, 1 << spec.shift_x),
                                         ceil_div(height_, 1 << spec.shift_y));
  if (spec.derivation == Derivation::given) return rounds = 0;

  rounds = provide(executor, model, channel, spec.parent) + 1;
  const bool looks_aside = spec.derivation >= Derivation::ridge;
  const Calibration& calibration = model.channels[channel];
  rounds_.resize(std::max<size_t>(rounds_.size(), rounds));
  rounds_[rounds - 1].push_back({map, maps_[channel][spec.parent], spec.derivation,
                                 looks_aside ? spec.runs_down() : spec.shift_x > parent.shift_x,
                                 looks_aside ? !spec.runs_down() : spec.shift_y > parent.shift_y,
                                 is_energy(name) ? calibration.energy_pooling : calibration.pooling});
  return rounds;
}

void DetectorBank::add_layer(const Executor& executor, const BankModel& model, int channel, MapName name) {
  const Calibration& calibration = model.channels[channel];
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
  layer.map = maps_[channel][name], layer.sized = maps_[channel][sized];
  layer.shift_x = spec.shift_x, layer.shift_y = spec.shift_y;
  layer.peaks = peak_memory_[channel][name].shape(executor, ceil_div(layer.map.width, 1 << layer.group_x()),
                                                  ceil_div(layer.map.height, 1 << layer.group_y()));
  layer.runs_down = spec.runs_down();
  layer.one_sided = is_energy(name);
  layer.min_size = min_size_of(model, channel, name);
  layer.usual_size = std::max(calibration.usual_sizes[name], layer.min_size);

  int along = 1, aside = 1;
  for (const int i : origin.detectors) {
    const auto [map, shape, slope] = kDetectorSpecs[i];
    layer.detectors[layer.count++] = {shape, slope, to_q15(1.0 * layer.limit / calibration.limits[i]),
                                      unit_of(model, channel, name) * weight_of(shape)};
    if (shape == Shape::line)
      along = kLineRadius, aside = std::max(aside, kRidgeRadius + line_aside(kLineRadius, slope));
    if (is_energy(name) && shape == Shape::spot) layer.base_weight = weight_of(shape);
  }
  // A sample is made from pixels up to one and a half samples away.
  const auto cells = [](int samples, int shift) {
    return ceil_div((2 * samples + 3) << shift, 2 * kCellSide);
  };
  scored_.push_back({.values = layer.peaks,
                     .spread_x = layer.spread_x(),
                     .spread_y = layer.spread_y(),
                     .radius_x = cells(layer.runs_down ? aside : along, spec.shift_x),
                     .radius_y = cells(layer.runs_down ? along : aside, spec.shift_y),
                     .finds_lines = layer.has_lines(),
                     .in_colour = channel > 0,
                     .contrast = {maps_[channel][signs], kMapSpecs[signs].shift_x, kMapSpecs[signs].shift_y,
                                  unit_of(model, channel, signs)}});
  layers_.push_back(layer);
  origins_.push_back(std::move(origin));
}

void DetectorBank::derive(Sweep& sweep) const {
  for (const std::vector<MapJob>& round : rounds_) sweep.add<MapKernel>(std::span(round));
}

}  // namespace keen
