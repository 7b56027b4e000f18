#include "kernels/inspect/score/pitch/pitch.h"

#include "kernels/inspect/locate/lattice/lock.h"
#include "kernels/inspect/score/pitch/compare.h"

namespace keen {
namespace {

class PitchScorer final : public SurfaceScorer {
  Residual prepare_prediction(const Executor& executor, const Model& model, const Scene& scene) override {
    assert(scene.location.lattice);
    const Plan& plan = scene.location.lattice->plan;
    plans_ = {plan.grid, tiles_.assign(executor, plan.tiles)};
    noise_range_ = plan.noise_range;
    Residual residual = SurfaceScorer::prepare_prediction(executor, model, scene);
    residual.sources = plans_;
    residual.link_distance = plan.link_distance;
    if (static_cast<const PitchModel&>(model).trust[0] == kQ15One) residual.hollow_from = plan.link_distance;
    return residual;
  }

  void predict_channel(Sweep& sweep, const Plane& levels, int channel) override {
    const int16_t trust = static_cast<const PitchModel*>(model_)->trust[channel];
    const Plane &residual = bank().map(channel, kResidualMap), &error = bank().map(channel, kErrorMap);
    sweep.add<CompareKernel>(CompareJob{levels, plans_.grid, plans_.tiles, noise_range_, residual, error});
    if (trust < kQ15One) flatten(sweep, levels, channel);
    if (trust < kQ15One || weights_.data)
      add_stage(sweep, BlendJob{bank().map(channel, kDifferenceMap), error, residual, weights_, trust});
  }

  TilePlans plans_;
  DeviceArray<TilePlan> tiles_;
  int noise_range_ = 0;
};

std::unique_ptr<Locator> make_lock(const Model* taught, const Lattice& given) {
  return std::make_unique<LatticeLock>(taught ? static_cast<const PitchModel*>(taught)->pattern : Pattern{},
                                       given);
}

/// A measured vector may be shorter than a given one: a diagonal pattern can repeat in under two pixels.
bool is_lattice(const Lattice& lattice) {
  const double a = lattice.a.length(), b = lattice.b.length();
  return a >= 1 && (lattice.stripes() || (b >= 1 && 2 * std::abs(cross(lattice.a, lattice.b)) >= a * b));
}

const PitchTrainer kTrainer;

}  // namespace

void PitchModel::fields(Archive& archive, const Camera& camera, int version) {
  auto& [lattice, strength, misfit, ranking] = pattern;
  for (double* part : {&lattice.a.x, &lattice.a.y, &lattice.b.x, &lattice.b.y})
    archive.real(*part, -kMaxSide, kMaxSide);
  for (double* figure : {&strength, &misfit}) archive.real(*figure, 0, Archive::kLarge);
  archive.plane(ranking, -kQ15One, kQ15One);
  archive.require(is_lattice(lattice) &&
                  (ranking.empty() || (ranking.width == 3 && ranking.height <= kMaxRanked)));
  for (int16_t& share : std::span(trust).first(camera.channels)) archive.whole(share, 0, kQ15One);
  SurfaceModel::fields(archive, camera, version);
}

const Method kPitchMethod{"pitch",
                          "Compare each cell of a pattern with others",
                          1,
                          kTrainer,
                          make<Model, PitchModel>,
                          make<Scorer, PitchScorer>,
                          make_lock,
                          1};

}  // namespace keen
