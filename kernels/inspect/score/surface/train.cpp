// Learns what stays in place while the material moves: the gains of the sensor's columns, the shading, and
// the columns and rows that vary more than the rest. Rows are told apart only if the camera states a height.
#include <map>
#include <numeric>

#include "common/normal_equations.h"
#include "common/numerics.h"
#include "kernels/inspect/score/surface/surface.h"

namespace keen {
namespace {

/// The mean of values that come one at a time.
struct Mean {
  double sum = 0, squares = 0, count = 0;

  void add(double value) { sum += value, squares += value * value, ++count; }
  double value() const { return count > 0 ? sum / count : 0; }
  /// Of the mean itself.
  double variance() const {
    return count > 1 ? std::max(0.0, squares / count - value() * value()) / (count - 1) : 0;
  }
};

/// The sums of `value(sample)` along each column and each row of a plane, and of the pixels that have weight.
struct Profiles {
  std::vector<double> columns, rows;

  template <class Value>
  Profiles(const Plane& plane, const Plane& weights, Value value) : rows(plane.height) {
    std::vector<int64_t> sums(plane.width);
    for (int y = 0; y < plane.height; ++y) {
      const int16_t *samples = plane.row<int16_t>(y),
                    *weight = weights.data ? weights.row<int16_t>(y) : nullptr;
      int64_t row = 0;
      for (int x = 0; x < plane.width; ++x) {
        const int part = !weight || weight[x] != 0 ? value(int{samples[x]}) : 0;
        sums[x] += part, row += part;
      }
      rows[y] = static_cast<double>(row);
    }
    columns.assign(sums.begin(), sums.end());
  }
};

/// Parts and webs wander by so many pixels.
constexpr int kWander = 4;

/// Adds one frame's mean squares to the lines from `first` on. An edge that wanders is on any one line in few
/// frames, so each line takes the most that is near it.
void add_lines(std::vector<Mean>& lines, int first, std::span<const double> sums,
               std::span<const double> pixels) {
  const int count = static_cast<int>(sums.size());
  for (int i = 0; !lines.empty() && i < count; ++i) {
    double most = 0;
    for (int j = std::max(0, i - kWander); j < std::min(count, i + kWander + 1); ++j)
      most = std::max(most, sums[j] / std::max(pixels[j], 1.0));
    if (pixels[i] > 0) lines[first + i].add(most);
  }
}

/// Raises each line's ratio to how far it varies more than the usual line.
void raise_ratios(const std::vector<Mean>& lines, double minimum, std::vector<double>& ratios) {
  std::vector<double> known;
  for (const Mean& line : lines) {
    if (line.count > 0) known.push_back(line.value());
  }
  if (known.empty()) return;
  const double usual = std::max(median_of(known, std::identity()), minimum * minimum);
  for (size_t i = 0; i < lines.size(); ++i)
    ratios[i] = std::max(ratios[i], std::sqrt(lines[i].value() / usual));
}

/// None if all would be whole. Only an endless ratio gives 0.
Samples weights_of(const std::vector<double>& ratios) {
  if (std::ranges::all_of(ratios, [](double ratio) { return ratio <= kUsualVariation; })) return {};
  Samples weights(static_cast<int>(ratios.size()), 1);
  std::ranges::transform(ratios, weights.values.begin(), [](double ratio) {
    return std::max<int16_t>(ratio < HUGE_VAL ? 1 : 0, to_q15(kUsualVariation / ratio));
  });
  return weights;
}

/// A column's gain shows in its mean difference, less those of the columns that it is compared with. So the
/// gains are approached in steps, each cut down by the share of it that is chance.
void learn_column_gains(Evaluator& evaluator, Camera& camera, std::span<const Example> examples) {
  constexpr int kSteps = 5;
  constexpr size_t kEnough = 16;
  // A whole step would swing to and fro where columns are compared with each other.
  constexpr double kStep = 0.7;
  std::vector<double> corrections(camera.width);
  for (int step = 0; step < kSteps; ++step) {
    std::vector<Mean> errors(camera.width);
    for (const Example& example : some_of(examples, kEnough)) {
      const DetectorBank& bank = evaluator.predict(example);
      const auto [levels, weights, part] = evaluator.runs();
      const Profiles light(levels, weights, std::identity()),
          differences(bank.map(0, kDifferenceMap), weights, std::identity());
      for (int x = 0; x < levels.width; ++x) {
        if (light.columns[x] > 0)
          errors[example.location.area.x + x].add(differences.columns[x] / light.columns[x]);
      }
    }
    const double seen =
        median_of(errors, [](const Mean& error) { return error.value() * error.value(); }) / kMedianOfSquares;
    const double real = seen - median_of(errors, [](const Mean& error) { return error.variance(); });
    if (real < seen / 2) return;
    camera.column_gains = Samples(camera.width, 1);
    for (int x = 0; x < camera.width; ++x) {
      const double share = errors[x].count > 1 ? real / (real + errors[x].variance() + 1e-12) : 0;
      corrections[x] =
          std::clamp(corrections[x] - kStep * share * errors[x].value(), -kMaxColumnGain, kMaxColumnGain);
      camera.column_gains.at(x, 0) = to_q15(corrections[x]);
    }
    evaluator.set_column_gains(camera.column_gains);
  }
}

/// Weights of 0 for the columns over which an edge wanders; none if there is no such edge. The background
/// beside it would otherwise follow where it lies.
Samples without_wandering_edges(Evaluator& evaluator, const Camera& camera,
                                std::span<const Example> examples) {
  // Between the quartiles of a column's level over the frames, so that a few faulty frames cannot hide it.
  constexpr double kMinSpread = 16 * kLevelsPerGrey;
  // The level on each side of an edge is the mean of so many columns, which evens out a fine pattern.
  constexpr int kSideColumns = 32;
  std::vector<std::vector<Mean>> frames;
  for (const Example& example : examples) {
    evaluator.predict(example);
    const auto [luma, weights, part] = evaluator.runs();
    const Profiles sums(luma, weights, std::identity()), counts(luma, weights, [](int) { return 1; });
    std::vector<Mean>& columns = frames.emplace_back(camera.width);
    for (int x = 0; x < luma.width; ++x) {
      if (counts.columns[x] > 0)
        columns[example.location.area.x + x].add(sums.columns[x] / counts.columns[x]);
    }
  }
  const auto level_in = [&](const std::vector<Mean>& columns, int first, int count) {
    Mean level;
    for (int x = first; x < first + count; ++x) {
      if (const Mean& column = columns[replicate(x, camera.width)]; column.count > 0)
        level.add(column.value());
    }
    return level.count > 0 ? level.value() : NAN;
  };
  const auto quartiles = [&](auto figure) {
    std::vector<double> known;
    for (const std::vector<Mean>& columns : frames) {
      if (const double value = figure(columns); !std::isnan(value)) known.push_back(value);
    }
    return known.size() < kMinForSpread ? std::pair(0.0, 0.0)
                                        : std::pair(quantile_of(known, 0.25, std::identity()),
                                                    quantile_of(known, 0.75, std::identity()));
  };
  const auto varies = [&](int x) {
    const auto [low, high] = quartiles([&](const auto& columns) { return level_in(columns, x, 1); });
    return high - low >= kMinSpread;
  };
  Samples weights;
  for (int first = 0, end = 0; first < camera.width; first = end + 1) {
    for (end = first; end < camera.width && varies(end);) ++end;
    // A wider run is stripes that move, or light that changes.
    if (end == first || end - first > 3 * kWander) continue;
    // An edge has the same step in frame after frame. A pattern that moves has not, nor has a line.
    const auto [low, high] = quartiles([&](const auto& columns) {
      return level_in(columns, end + kWander, kSideColumns) -
             level_in(columns, first - kWander - kSideColumns, kSideColumns);
    });
    if (low < kMinSpread && high > -kMinSpread) continue;
    if (weights.empty()) weights = Samples(camera.width, 1, kQ15One);
    for (int x = first - kWander; x < end + kWander; ++x) weights.at(replicate(x, camera.width), 0) = 0;
  }
  return weights;
}

void learn_weights(Evaluator& evaluator, SurfaceModel& model, const Camera& camera,
                   std::span<const Example> examples) {
  constexpr MapName kGiven[] = {kErrorMap, kDifferenceMap};
  std::map<MapName, std::vector<Mean>> columns, rows;
  evaluator.use(model);
  const Samples edges = model.column_weights = without_wandering_edges(evaluator, camera, examples);
  evaluator.use(model);
  for (const Example& example : examples) {
    const DetectorBank& bank = evaluator.predict(example);
    const auto [levels, weights, part] = evaluator.runs();
    const Profiles counts(levels, weights, [](int) { return 1; });
    for (const MapName map : kGiven) {
      const Profiles squares(bank.map(0, map), weights, [](int value) { return value * value; });
      columns[map].resize(camera.width), rows[map].resize(camera.height);
      add_lines(columns[map], example.location.area.x, squares.columns, counts.columns);
      add_lines(rows[map], example.location.area.y, squares.rows, counts.rows);
    }
  }
  std::vector<double> column_ratios(camera.width, 1), row_ratios(camera.height, 1);
  for (const MapName map : kGiven) {
    raise_ratios(columns[map], kRoundingNoise * quantum_of(model.depth), column_ratios);
    raise_ratios(rows[map], kRoundingNoise * quantum_of(model.depth), row_ratios);
  }
  for (int x = 0; x < edges.width; ++x) {
    if (edges.at(x, 0) == 0) column_ratios[x] = HUGE_VAL;
  }
  model.column_weights = weights_of(column_ratios);
  model.row_weights = weights_of(row_ratios);
}

void learn_shading(Evaluator& evaluator, SurfaceModel& model, const Camera& camera,
                   std::span<const Example> examples) {
  const int columns = ceil_div(camera.width, kBackgroundSide),
            rows = std::max(1, ceil_div(camera.height, kBackgroundSide));
  std::vector<std::vector<Mean>> squares(model.channels.size(),
                                         std::vector<Mean>(static_cast<size_t>(columns) * rows));
  for (const Example& example : examples) {
    const Rect bounds = example.still->bounds(), &area = example.location.area;
    const Plane ignored = mask_plane(example.still->mask.get(), bounds.height);
    Samples judged(bounds.width, bounds.height), means(columns, ceil_div(bounds.height, kBackgroundSide));
    for (int y = area.y; y < area.bottom(); ++y) {
      for (int x = area.x; x < area.right(); ++x) {
        const bool has_weight = model.column_weights.empty() || model.column_weights.at(x, 0) != 0;
        judged.at(x, y) = has_weight && (!ignored.data || ignored.row(y)[x] == 0) ? 1 : 0;
      }
    }
    const Picture& picture = evaluator.load(*example.still);
    for (int c = 0; c < model.channel_count(); ++c) {
      run_stage(evaluator.executor(), SquareMeanJob{means.plane(), picture[c], judged.plane()});
      for (size_t i = 0; i < means.values.size(); ++i) {
        if (means.values[i] != kUnknownLevel) squares[c][i % squares[c].size()].add(means.values[i]);
      }
    }
  }
  for (size_t c = 0; c < squares.size(); ++c) {
    Samples& shading = model.shading[c] = Samples(columns, rows);
    std::ranges::transform(squares[c], shading.values.begin(), [](const Mean& square) {
      return square.count >= kMinForSpread ? std::lround(square.value()) : kUnknownLevel;
    });
  }
}

/// A quadratic surface through the squares of one frame. A defect in that frame hardly bends it, and so
/// leaves no ghost in later ones.
Samples smooth_shading(const Samples& means) {
  const auto terms_at = [&](int column, int row) {
    const double x = 2.0 * column / means.width - 1, y = 2.0 * row / means.height - 1;
    return std::array{1.0, x, y, x * x, x * y, y * y};
  };
  NormalEquations<6, double> equations;
  for (int y = 0; y < means.height; ++y) {
    for (int x = 0; x < means.width; ++x) {
      if (means.at(x, y) != kUnknownLevel) equations.add(terms_at(x, y), means.at(x, y));
    }
  }
  equations.damp(1e-3);
  const auto factors = equations.solution();
  Samples shading = means;
  for (int y = 0; y < means.height; ++y) {
    for (int x = 0; x < means.width; ++x)
      shading.at(x, y) = static_cast<int16_t>(std::clamp<double>(
          std::inner_product(factors.begin(), factors.end(), terms_at(x, y).begin(), 0.0), -kWhite, kWhite));
  }
  return shading;
}

}  // namespace

void guard_shading(Evaluator& evaluator, SurfaceModel& model, const Example& example) {
  const Rect bounds = example.still->bounds();
  const Samples judged = example.still->mask
                             ? masked({bounds.width, bounds.height, 1}, example.still->luma().ignored)
                             : Samples();
  const Picture& picture = evaluator.load(*example.still);
  for (int c = 0; c < model.channel_count(); ++c) {
    Samples means(ceil_div(bounds.width, kBackgroundSide), ceil_div(bounds.height, kBackgroundSide));
    run_stage(evaluator.executor(),
              SquareMeanJob{means.plane(), picture[c], judged.empty() ? Plane{} : judged.plane()});
    model.shading[c] = smooth_shading(means);
  }
  model.is_shading_rough = true;
}

Camera learn_camera(Evaluator& evaluator, const SurfaceModel& model, const TrainingSet& set,
                    std::span<const Example> examples) {
  Camera camera;
  if (examples.size() < kMinForSpread || !set.all_have(&Rect::width)) return camera;
  camera.width = set.stills[0]->bounds().width;
  if (set.all_have(&Rect::height) && !set.line_scan) camera.height = set.stills[0]->bounds().height;
  evaluator.use(model);
  learn_column_gains(evaluator, camera, examples);
  return camera;
}

std::pair<Trained, std::vector<Condition>> calibrate_surface(Evaluator& evaluator,
                                                             const std::shared_ptr<SurfaceModel>& model,
                                                             const Camera& camera,
                                                             std::vector<Example> examples,
                                                             std::span<const Still* const> vouched) {
  if (camera.width > 0 && examples.size() >= kMinForSpread) {
    learn_weights(evaluator, *model, camera, examples);
    learn_shading(evaluator, *model, camera, examples);
  }
  choose_pooling(evaluator, *model, examples);
  std::vector<FrameStatistics> all_statistics;
  all_statistics.reserve(examples.size());
  for (const Example& example : examples) all_statistics.push_back(evaluator.statistics(example));
  const std::vector<Condition> conditions = calibrate(*model, examples, all_statistics, vouched);
  for (int c = 0; model->is_shading_rough && c < model->channel_count(); ++c) {
    for (int i = 0; i < kDetectors; ++i) {
      if (!is_shade(kDetectorSpecs[i].map)) continue;
      const int faintest =
          scale(kFaintestStain * kLevelsPerGrey, kShadePooling) * weight_of(kDetectorSpecs[i].shape);
      int& limit = model->channels[c].limits[i];
      limit = std::max({limit, faintest, static_cast<int>(2 * all_statistics[0].channels[c].peaks[i].top)});
    }
  }
  Baseline baseline(conditions);
  if (model->is_rough())
    baseline.hold(kSmoothShare, conditions, kSmoothTolerance + baseline.usual.traits[kSmoothShare]);
  // A taught shading holds the colour.
  if (model->channel_count() > 1 && (!model->has_shade() || model->is_shading_rough)) {
    for (const Trait tint : {kBlueTint, kRedTint}) baseline.hold(tint, conditions, kTintTolerance);
  }
  return {{model, camera, baseline, examples, Reason::none, model->is_rough() ? 0 : baseline.usual.noise},
          conditions};
}

}  // namespace keen
