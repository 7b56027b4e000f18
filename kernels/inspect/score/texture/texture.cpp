#include "kernels/inspect/score/texture/texture.h"

#include "common/normal_equations.h"

namespace keen {
namespace {

/// The whitening filter predicts as poorly beside a mask as at the rim of the frame.
Samples rim_of(const Plane& ignored, int16_t gain) {
  Samples rim(ignored.width, ignored.height, kQ15One);
  for (int y = 0; y < rim.height; ++y) {
    for (int x = 0; x < rim.width; ++x) {
      if (ignored.row(y)[x] == 0) continue;
      const Rect near = intersection(Rect{x, y, 1, 1}.grown(kWhiteningRadius), ignored.bounds());
      for (int row = near.y; row < near.bottom(); ++row) std::fill_n(&rim.at(near.x, row), near.width, gain);
    }
  }
  return masked(std::move(rim), ignored);
}

class TextureScorer final : public SurfaceScorer {
  Residual prepare_prediction(const Executor& executor, const Model& model, const Scene& scene) override {
    filters_ = static_cast<const TextureModel&>(model).filters;
    rim_ = scene.mask ? rim_memory_.assign(executor, rim_of(scene.ignored(), filters_[0].rim_gain).plane())
                      : Plane{};
    return SurfaceScorer::prepare_prediction(executor, model, scene);
  }

  void predict_channel(Sweep& sweep, const Plane& levels, int channel) override {
    const Plane &residual = bank().map(channel, kResidualMap), &flat = bank().map(channel, kDifferenceMap);
    flatten(sweep, levels, channel);
    add_stage(sweep, WhitenJob{residual, flat, filters_[channel]});
    if (rim_.data) add_stage(sweep, BlendJob{flat, flat, residual, rim_});
  }

  std::array<Whitening, kMaxChannels> filters_;
  Plane rim_;
  WorkPlane rim_memory_;
};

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
      equations_.add(pairs, own);
    }
  }

  Whitening filter() const {
    auto damped = equations_;
    damped.damp(2 * kWhiteningRidge * squares_);
    const Terms taps = damped.solution();
    Whitening filter;
    double left = squares_;
    for (int j = 0; j < kWhiteningPairs; ++j)
      filter.taps[j] = to_q15(taps[j]), left -= taps[j] * equations_.values[j];
    // At the rim the residual is at worst as large as the flat level.
    filter.rim_gain = to_q15(std::sqrt(std::max(left, 0.0) / squares_));
    return filter;
  }

 private:
  using Terms = std::array<double, kWhiteningPairs>;
  NormalEquations<kWhiteningPairs, double> equations_;
  double squares_ = 1;
};

class TextureTrainer final : public BankTrainer {
 public:
  Trained teach(const TrainingSet& set) const override { return fit(set, false); }
  Trained learn(const Executor& host, const Example& frame) const override {
    return fit({host, {frame.still}}, true);
  }

 private:
  static Trained fit(const TrainingSet& set, bool is_untaught) {
    constexpr int kPlaces = 1 << 16;
    Evaluator evaluator(set.host);
    const auto model = std::make_shared<TextureModel>(*set.stills[0]);
    const std::vector<Example> examples = whole_frames(set.stills);
    const Camera camera = learn_camera(evaluator, *model, set, examples);

    std::vector<WhiteningFit> fits(model->channels.size());
    evaluator.use(*model);
    for (const Example& example : examples) {
      const DetectorBank& bank = evaluator.predict(example);
      for (int c = 0; c < model->channel_count(); ++c)
        fits[c].add(bank.map(c, kDifferenceMap), evaluator.runs().weights,
                    kPlaces / static_cast<int>(examples.size()));
    }
    std::ranges::transform(fits, model->filters.begin(), &WhiteningFit::filter);

    if (is_untaught) guard_shading(evaluator, *model, examples[0]);
    Trained trained = calibrate_surface(evaluator, model, camera, examples, set.vouched).first;
    // No pattern and no part shows that anything is there at all.
    const Condition& usual = trained.baseline->usual;
    if (usual.clipped > kMaxClipped) trained.trouble = Reason::clipped;
    if (usual.light < kMinLight * quantum_of(model->depth)) trained.trouble = Reason::too_dark;
    return trained;
  }
} const kTrainer;

}  // namespace

void TextureModel::fields(Archive& archive, const Camera& camera, int version) {
  for (Whitening& filter : std::span(filters).first(camera.channels)) {
    for (int16_t& tap : filter.taps) archive.whole(tap, -kQ15One, kQ15One);
    archive.whole(filter.rim_gain, 0, kQ15One);
  }
  SurfaceModel::fields(archive, camera, version);
}

const Method kTextureMethod{"texture",
                            "Compare each pixel with its surroundings",
                            1,
                            kTrainer,
                            make<Model, TextureModel>,
                            make<Scorer, TextureScorer>};

}  // namespace keen
