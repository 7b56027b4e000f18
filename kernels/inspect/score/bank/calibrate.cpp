// A frame's peak is the largest of very many responses, and its logarithm is spread about normally. So each
// detector's limit lies the same number of deviations above the mean of its log peaks. That number comes from
// scoring each frame against the others: it is what one frame in 100 would reach in any detector.
#include "kernels/inspect/score/bank/calibrate.h"

#include "common/numerics.h"

namespace keen {
namespace {

/// The mean sizes that the first pooled maps are scaled to: rounding adds little, and defects have room.
constexpr int kPooledSize = 16, kPooledEnergy = 64;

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

/// From a frame's response of a detector to one at the usual size of its map.
double to_usual(const BankModel& model, size_t channel, int detector, const FrameStatistics& statistics,
                double response) {
  const MapName map = kDetectorSpecs[detector].map;
  const DetectorMap layer{.usual_size = model.channels[channel].usual_sizes[map]};
  return response * layer.usual_size /
         model.noise_range.followed(layer, statistics.channels[channel].sizes[map]);
}

std::vector<Family> peaks_of(BankModel& model, std::span<const FrameStatistics> all_statistics) {
  std::vector<Family> all;
  for (size_t c = 0; c < model.channels.size(); ++c) {
    Calibration& calibration = model.channels[c];
    for (int map = 0; map < kMaps; ++map)
      calibration.usual_sizes[map] = static_cast<int>(
          median_of(all_statistics, [&](const FrameStatistics& s) { return s.channels[c].sizes[map]; }));
    for (int i = 0, last_map = -1; i < kDetectors; ++i) {
      if (calibration.limits[i] == 0) continue;
      const auto scaled = [&](double PeakLevels::*figure) {
        return [&, figure](const FrameStatistics& s) {
          return to_usual(model, c, i, s, s.channels[c].peaks[i].*figure);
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

}  // namespace

void open_bank(BankModel& model, const Still& still) {
  model.depth = still.tones.depth;
  model.channels.assign(still.channels.size(), {kWidestPooling, kWidestPooling});
  for (int channel = 0; channel < model.channel_count(); ++channel) {
    for (int i = 0; i < kDetectors; ++i) model.channels[channel].limits[i] = model.uses(i, channel);
  }
}

void choose_pooling(Evaluator& evaluator, BankModel& model, std::span<const Example> examples) {
  constexpr size_t kEnough = 3;
  open_bank(model, *examples[0].still);
  evaluator.use(model);
  std::vector<FrameStatistics> all_statistics;
  for (const Example& example : some_of(examples, kEnough))
    all_statistics.push_back(evaluator.measure(example));
  for (size_t c = 0; c < model.channels.size(); ++c) {
    Calibration& calibration = model.channels[c];
    const auto size = [&](MapName map) {
      return std::max(
          1.0, median_of(all_statistics, [&](const FrameStatistics& s) { return s.channels[c].sizes[map]; }));
    };
    calibration.pooling = to_q15(calibration.pooling / 32768.0 * 16 * kPooledSize / size(kSum11));
    calibration.energy_pooling =
        to_q15(calibration.energy_pooling / 32768.0 * 16 * kPooledEnergy / size(kEnergy11));
    calibration.usual_sizes[kResidualMap] = static_cast<int>(size(kResidualMap));
  }
  evaluator.use(model);
}

std::vector<Condition> calibrate(BankModel& model, std::span<Example> examples,
                                 std::span<const FrameStatistics> all_statistics,
                                 std::span<const Still* const> vouched) {
  const size_t count = examples.size();
  assert(all_statistics.size() == count);
  std::vector<Family> all = peaks_of(model, all_statistics);
  const std::vector<size_t> unlike =
      count >= kMinForSpread ? unlike_frames(all, count) : std::vector<size_t>{};
  std::vector<size_t> kept;
  std::vector<Condition> conditions;
  for (size_t i = 0; i < count; ++i) {
    examples[i].is_odd =
        std::ranges::count(unlike, i) > 0 && std::ranges::count(vouched, examples[i].still) == 0;
    if (examples[i].is_odd) continue;
    kept.push_back(i);
    conditions.push_back(all_statistics[i].condition);
  }
  for (const Family& family : all) {
    for (const Peaks& peaks : family) peaks.set(peaks.of_blocks);
  }
  if (kept.size() >= kMinForSpread) set_limits_by_spread(all, kept);
  for (size_t i = 0; i < count; ++i) {
    examples[i].score = 0;
    for (const Family& family : all) {
      for (const Peaks& peaks : family)
        examples[i].score = std::max(examples[i].score, kScoreAtLimit * peaks.tops[i] / *peaks.limit);
    }
  }
  return conditions;
}

std::shared_ptr<const Model> BankTrainer::admit(const Executor& host, const Model& model,
                                                const Camera& camera, const Example& example) const {
  const std::shared_ptr<BankModel> raised = static_cast<const BankModel&>(model).copy();
  Evaluator evaluator(host);
  evaluator.set_column_gains(camera.column_gains);
  evaluator.use(*raised);
  const FrameStatistics statistics = evaluator.statistics(example);
  for (size_t c = 0; c < raised->channels.size(); ++c) {
    for (int i = 0; int& limit : raised->channels[c].limits) {
      const double needed =
          limit == 0 ? 0
                     : to_usual(*raised, c, i, statistics, statistics.channels[c].peaks[i].top) / kAddedShare;
      if (needed > limit) limit = static_cast<int>(std::min<double>(std::ceil(needed), kMaxLimit));
      ++i;
    }
  }
  return raised;
}

void check_most_located(size_t examples, size_t frames, const char* lack) {
  if (2 * examples <= frames)
    throw Error(Fault::settings, "teach: ", frames - examples, " of ", frames, " frames ", lack,
                "; teach one product at a time, or try method=texture");
}

}  // namespace keen
