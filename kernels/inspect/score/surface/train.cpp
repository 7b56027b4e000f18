#include "kernels/inspect/score/surface/train.h"

#include "common/numerics.h"
#include "kernels/inspect/score/bank/calibrate.h"
#include "kernels/inspect/score/surface/camera.h"

namespace keen {
namespace {

/// The normal equations of a whitening filter.
class WhiteningFit {
 public:
  void add(const Plane& flat, const Plane& weights, int places) {
    const Rect inner = flat.bounds().grown(-kWhiteningRadius);
    for (int64_t i = 0; i < places && !inner.empty(); ++i) {
      const int x = inner.x + static_cast<int>((i * 40503 & 0xFFFF) * inner.width >> 16),
                y = inner.y + static_cast<int>(i * inner.height / places);
      if (weights.data && level_at(weights, x, y) == 0) continue;
      Terms pairs;
      for (int j = 0; j < kWhiteningPairs; ++j)
        pairs[j] =
            level_at(flat, x + pair_dx(j), y + pair_dy(j)) + level_at(flat, x - pair_dx(j), y - pair_dy(j));
      const double own = level_at(flat, x, y);
      squares_ += own * own;
      for (int j = 0; j < kWhiteningPairs; ++j) {
        products_[j] += pairs[j] * own;
        for (int k = 0; k < kWhiteningPairs; ++k) matrix_[j][k] += pairs[j] * pairs[k];
      }
    }
  }

  Whitening filter() const {
    auto damped = matrix_;
    for (int j = 0; j < kWhiteningPairs; ++j) damped[j][j] += 2 * kWhiteningRidge * squares_;
    const Terms taps = solve(damped, products_);
    Whitening filter;
    double left = squares_;
    for (int j = 0; j < kWhiteningPairs; ++j)
      filter.taps[j] = fraction_of(taps[j]), left -= taps[j] * products_[j];
    // At the rim the residual is at worst as large as the flat level.
    filter.rim_gain = fraction_of(std::sqrt(std::max(left, 0.0) / squares_));
    return filter;
  }

 private:
  using Terms = std::array<double, kWhiteningPairs>;
  std::array<Terms, kWhiteningPairs> matrix_{};
  Terms products_{};
  double squares_ = 1;
};

void fit_whitening(Evaluator& evaluator, Model& model, std::span<const Example> examples) {
  constexpr int kPlaces = 1 << 16;
  std::vector<WhiteningFit> fits(model.channels.size());
  evaluator.use(model);
  for (const Example& example : examples) {
    const InspectionChain& chain = evaluator.predict(example);
    for (int c = 0; c < model.channel_count(); ++c)
      fits[c].add(chain.bank().map(c, kDifferenceMap), chain.runs().weights,
                  kPlaces / static_cast<int>(examples.size()));
  }
  for (size_t c = 0; c < fits.size(); ++c) model.channels[c].whitening = fits[c].filter();
}

/// On rough material other cells add grain of their own, while pooling removes a fine pattern as well as they
/// do. They are trusted as far as leaves a spot of middle size quietest.
void fit_trust(Evaluator& evaluator, Model& model, const Example& example) {
  constexpr int kSpot = 4;
  static_assert(kDetectorSpecs[kSpot].map == kSum22 && kDetectorSpecs[kSpot].shape == Shape::spot);
  std::vector<std::pair<double, int16_t>> best(model.channels.size(), {HUGE_VAL, kWhole});
  choose_pooling(evaluator, model, {&example, 1});
  Model trial = model;
  for (const double share : {1.0, 0.67, 0.33, 0.0}) {
    for (ChannelModel& channel : trial.channels) {
      channel.trust = fraction_of(share);
      std::fill(channel.calibration.limits.begin() + kSpot + 1, channel.calibration.limits.end(), 0);
    }
    evaluator.use(trial);
    const FrameStatistics statistics = evaluator.statistics(example);
    for (size_t c = 0; c < best.size(); ++c)
      best[c] = std::min(best[c], {statistics.channels[c].peaks[kSpot].gaussian, fraction_of(share)});
  }
  for (size_t c = 0; c < best.size(); ++c) model.channels[c].trust = best[c].second;
}

}  // namespace

Model blank_model(Method method, const Still& still) {
  Model model{.method = method, .depth = still.tones.depth};
  model.channels.resize(still.channels.size());
  open_bank(model);
  return model;
}

std::vector<size_t> learn_surface(Evaluator& evaluator, Model& model, std::span<const Example> examples) {
  if (model.method == Method::pitch) {
    model.pattern = examples[0].location.cells->pattern;
    if (model.pattern.is_rough()) fit_trust(evaluator, model, examples[0]);
  } else {
    fit_whitening(evaluator, model, examples);
  }
  if (model.width > 0 && examples.size() >= kMinForSpread) {
    learn_weights(evaluator, model, examples);
    learn_shading(evaluator, model, examples);
  }
  choose_pooling(evaluator, model, examples);
  std::vector<FrameStatistics> all_statistics;
  for (const Example& example : examples) all_statistics.push_back(evaluator.statistics(example));
  std::vector<size_t> unlike = calibrate(model, all_statistics);
  if (const LatticeFitPtr& cells = examples[0].location.cells) {
    // The allowance on edges takes away some of this noise, and far less of a stronger one.
    const double hidden = std::clamp(cells->plan.noise_range / kOutlierSigmas / model.baseline.usual.noise,
                                     1.0, kMaxNoiseChange);
    model.baseline.noise_tolerance *= hidden;
    model.noise_range.maximum = static_cast<int>(model.noise_range.maximum * hidden);
  }
  return unlike;
}

Model learn_untaught(Evaluator& evaluator, Method method, const Example& example) {
  Model model = blank_model(method, *example.still);
  learn_surface(evaluator, model, {&example, 1});
  return model;
}

}  // namespace keen
