// A frame's peak is the largest of very many responses, and its logarithm is spread about normally. So each
// detector's limit lies the same number of deviations above the mean of its log peaks. That number comes from
// scoring each frame against the others: it is what one frame in 100 would reach in any detector.
#include "kernels/inspect/score/bank/calibrate.h"

#include "common/numerics.h"

namespace keen {
namespace {

/// The mean sizes that the first pooled maps are scaled to: rounding adds little, and defects have room.
constexpr int kPooledSize = 16, kPooledEnergy = 64;

/// The mean and deviation of logarithms, from which one can be left out.
class LogSpread {
 public:
  void add(double value, int times = 1) {
    const double log = std::log(value);
    count_ += times, sum_ += times * log, squares_ += times * log * log;
  }
  LogSpread without(double value) const {
    LogSpread rest = *this;
    rest.add(value, -1);
    return rest;
  }
  double mean() const { return sum_ / count_; }
  double variance() const {
    return count_ > 1 ? std::max(0.0, squares_ - sum_ * sum_ / count_) / (count_ - 1) : 0;
  }

 private:
  int count_ = 0;
  double sum_ = 0, squares_ = 0;
};

/// One detector over the frames. All is scaled to the usual size of its map.
struct Peaks {
  int* limit;
  std::vector<double> tops;
  double gaussian, of_blocks;
  LogSpread spread;

  void set(double value) const {
    *limit = static_cast<int>(std::clamp<double>(std::round(value), 1, kMaxLimit));
  }
};

/// The detectors of one map and channel. They share a deviation, which few frames would tell poorly for each.
struct Family : std::vector<Peaks> {
  template <class Variance>
  double deviation(Variance variance) const {
    double sum = 0;
    for (const Peaks& peaks : *this) sum += variance(peaks);
    return std::sqrt(sum / static_cast<double>(size()) + kMinPeakSpread * kMinPeakSpread);
  }
};

std::vector<Family> peaks_of(Model& model, std::span<const FrameStatistics> all_statistics) {
  std::vector<Family> all;
  for (size_t c = 0; c < model.channels.size(); ++c) {
    Calibration& calibration = model.channels[c].calibration;
    for (int map = 0; map < kMaps; ++map)
      calibration.usual_sizes[map] = static_cast<int>(
          median_of(all_statistics, [&](const FrameStatistics& s) { return s.channels[c].sizes[map]; }));
    for (int i = 0, last_map = -1; i < kDetectors; ++i) {
      if (calibration.limits[i] == 0) continue;
      const DetectorMap layer{.usual_size = calibration.usual_sizes[kDetectorSpecs[i].map]};
      const auto scaled = [&](double PeakLevels::*figure) {
        return [&, figure](const FrameStatistics& s) {
          return s.channels[c].peaks[i].*figure * layer.usual_size /
                 model.noise_range.followed(layer, s.channels[c].sizes[kDetectorSpecs[i].map]);
        };
      };
      if (std::exchange(last_map, kDetectorSpecs[i].map) != kDetectorSpecs[i].map) all.emplace_back();
      Peaks& peaks = all.back().emplace_back(Peaks{&calibration.limits[i],
                                                   {},
                                                   median_of(all_statistics, scaled(&PeakLevels::gaussian)),
                                                   median_of(all_statistics, scaled(&PeakLevels::limit))});
      // Peaks far under the least limit would widen the spread, and cannot matter.
      for (const FrameStatistics& statistics : all_statistics)
        peaks.tops.push_back(std::max(scaled(&PeakLevels::top)(statistics), peaks.gaussian / 2));
    }
  }
  return all;
}

/// By medians, so that several such frames cannot hide each other.
std::vector<size_t> unlike_frames(const std::vector<Family>& all, size_t frames) {
  constexpr double kUsualDeviationsToLimit = 2 + kOneInHundred * kUsualScale;
  std::vector<double> scores(frames);
  for (const Family& family : all) {
    const double deviation = family.deviation([](const Peaks& peaks) {
      const double middle = median_of(peaks.tops, std::identity());
      return median_of(peaks.tops, [&](double top) { return std::pow(std::log(top / middle), 2); }) /
             kMedianOfSquares;
    });
    for (const Peaks& peaks : family) {
      const double limit = std::max(peaks.gaussian, median_of(peaks.tops, std::identity()) *
                                                        std::exp(kUsualDeviationsToLimit * deviation));
      for (size_t frame = 0; frame < frames; ++frame)
        scores[frame] = std::max(scores[frame], peaks.tops[frame] / limit);
    }
  }
  std::vector<double> ranked = scores;
  std::ranges::sort(ranked, std::greater());
  const double usual =
      std::clamp(ranked[ceil_div<size_t>(frames, kUnlikeOneIn) + (frames >= 2 * kMinForSpread ? 1 : 0)], 1.0,
                 kMaxUsualOutlier);
  std::vector<size_t> unlike;
  for (size_t frame = 0; frame < frames; ++frame) {
    if (scores[frame] > kUnlike * usual) unlike.push_back(frame);
  }
  return unlike;
}

/// How many deviations a frame's most unusual peak lies above those of the other frames.
double left_out_score(const std::vector<Family>& all, size_t frame) {
  double score = 0;
  for (const Family& family : all) {
    const auto others = [&](const Peaks& peaks) { return peaks.spread.without(peaks.tops[frame]); };
    const double deviation = family.deviation([&](const Peaks& peaks) { return others(peaks).variance(); });
    for (const Peaks& peaks : family)
      score = std::max(score, (std::log(peaks.tops[frame]) - others(peaks).mean()) / deviation);
  }
  return score;
}

void set_limits_by_spread(std::vector<Family>& all, const std::vector<size_t>& frames) {
  for (Family& family : all) {
    for (Peaks& peaks : family) {
      for (const size_t frame : frames) peaks.spread.add(peaks.tops[frame]);
    }
  }
  std::vector<double> scores(frames.size());
  std::ranges::transform(frames, scores.begin(), [&](size_t frame) { return left_out_score(all, frame); });
  const double middle = median_of(scores, std::identity()),
               seen =
                   (quantile_of(scores, 0.75, std::identity()) - quantile_of(scores, 0.25, std::identity())) /
                   kBetweenQuartiles;
  const auto count = static_cast<double>(frames.size());
  const double deviations =
      middle + kOneInHundred * (count * seen + kUsualScaleFrames * kUsualScale) / (count + kUsualScaleFrames);
  for (const Family& family : all) {
    const double deviation = family.deviation([](const Peaks& peaks) { return peaks.spread.variance(); });
    for (const Peaks& peaks : family)
      peaks.set(std::max(peaks.gaussian, std::exp(peaks.spread.mean() + deviations * deviation)));
  }
}

/// A template's picture holds all that the traits do, and a taught shading holds the colour.
void expect_traits(const Model& model, const std::vector<Condition>& conditions, Baseline& baseline) {
  Traits& usual = baseline.usual.traits;
  for (int i = 0; i < kTraits; ++i)
    usual[i] = median_of(conditions, [=](const Condition& c) { return c.traits[i]; });
  if (model.method == Method::part_template) return;
  const auto hold = [&](Trait trait, double minimum) {
    double squares = 0;
    for (const Condition& condition : conditions)
      squares += std::pow(condition.traits[trait] - usual[trait], 2);
    baseline.trait_tolerances[trait] =
        std::max(minimum, kUsualDeviations * std::sqrt(squares / static_cast<double>(conditions.size())));
  };
  // Only several frames show how much the runs depend on where the cells fall.
  if (model.method == Method::pitch && !model.is_rough() && conditions.size() >= kMinForSpread &&
      usual[kPatternContrast] > std::log(kMinPatternSigmas * baseline.usual.noise))
    hold(kPatternContrast, kPatternContrastTolerance), hold(kPatternSkew, kPatternSkewTolerance);
  if (model.is_rough()) hold(kSmoothShare, kSmoothTolerance + usual[kSmoothShare]);
  if (model.channel_count() > 1 && model.channels[0].shading.empty())
    hold(kBlueTint, kTintTolerance), hold(kRedTint, kTintTolerance);
}

Baseline baseline_of(const std::vector<Condition>& conditions) {
  const auto usual = [&](auto Condition::*figure) {
    return median_of(conditions, [=](const Condition& c) { return c.*figure; });
  };
  Baseline baseline{{usual(&Condition::light), usual(&Condition::across), usual(&Condition::down),
                     usual(&Condition::clipped), usual(&Condition::noise), 0,
                     static_cast<int>(usual(&Condition::width))}};
  if (conditions.size() < kMinForSpread) return baseline;
  const auto tolerance = [&](double Condition::*figure, double minimum) {
    LogSpread spread;
    for (const Condition& condition : conditions) spread.add(std::max(condition.*figure, 1.0));
    return std::clamp(std::exp(kUsualDeviations * std::sqrt(spread.variance())), minimum, kMaxUntaughtChange);
  };
  baseline.light_tolerance = tolerance(&Condition::light, kTaughtTolerance);
  baseline.detail_tolerance = std::max(tolerance(&Condition::across, kTaughtTolerance),
                                       tolerance(&Condition::down, kTaughtTolerance));
  baseline.noise_tolerance = tolerance(&Condition::noise, kTaughtNoiseTolerance);
  baseline.clipped_tolerance +=
      2 * (std::ranges::max(conditions, {}, &Condition::clipped).clipped - baseline.usual.clipped);
  return baseline;
}

}  // namespace

std::vector<Example> some_of(std::span<const Example> examples, size_t count) {
  std::vector<Example> some(std::min(count, examples.size()));
  for (size_t i = 0; i < some.size(); ++i) some[i] = examples[i * examples.size() / some.size()];
  return some;
}

void open_bank(Model& model) {
  for (size_t c = 0; c < model.channels.size(); ++c) {
    ChannelModel& channel = model.channels[c];
    // No level saturates a map at this pooling.
    const int16_t widest = fraction_of(1.0 * kMaxPooled / kWhite);
    channel.calibration = {widest, widest};
    const bool has_shade = model.method == Method::part_template || !channel.shading.empty();
    for (int i = 0; i < kDetectors; ++i)
      channel.calibration.limits[i] =
          (c == 0 || judges_colour(kDetectorSpecs[i])) && (has_shade || !is_shade(kDetectorSpecs[i].map));
  }
}

void choose_pooling(Evaluator& evaluator, Model& model, std::span<const Example> examples) {
  constexpr size_t kEnough = 3;
  open_bank(model);
  evaluator.use(model);
  std::vector<FrameStatistics> all_statistics;
  for (const Example& example : some_of(examples, kEnough))
    all_statistics.push_back(evaluator.measure(example));
  for (size_t c = 0; c < model.channels.size(); ++c) {
    Calibration& calibration = model.channels[c].calibration;
    const auto size = [&](MapName map) {
      return std::max(
          1.0, median_of(all_statistics, [&](const FrameStatistics& s) { return s.channels[c].sizes[map]; }));
    };
    calibration.pooling = fraction_of(calibration.pooling / 32768.0 * 16 * kPooledSize / size(kSum11));
    calibration.energy_pooling =
        fraction_of(calibration.energy_pooling / 32768.0 * 16 * kPooledEnergy / size(kEnergy11));
    calibration.usual_sizes[kResidualMap] = static_cast<int>(size(kResidualMap));
  }
  evaluator.use(model);
}

std::vector<size_t> calibrate(Model& model, std::span<const FrameStatistics> all_statistics) {
  std::vector<Family> all = peaks_of(model, all_statistics);
  std::vector<size_t> kept, unlike = all_statistics.size() >= kMinForSpread
                                         ? unlike_frames(all, all_statistics.size())
                                         : std::vector<size_t>{};
  std::vector<Condition> conditions;
  for (size_t i = 0; i < all_statistics.size(); ++i) {
    if (std::ranges::count(unlike, i) == 0)
      kept.push_back(i), conditions.push_back(all_statistics[i].condition);
  }
  for (const Family& family : all) {
    for (const Peaks& peaks : family) peaks.set(peaks.of_blocks);
  }
  if (kept.size() >= kMinForSpread) set_limits_by_spread(all, kept);
  model.baseline = baseline_of(conditions);
  expect_traits(model, conditions, model.baseline);
  return unlike;
}

}  // namespace keen
