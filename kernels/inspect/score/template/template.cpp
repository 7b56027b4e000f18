#include "kernels/inspect/score/template/template.h"

#include "kernels/inspect/score/template/tolerate.h"

namespace keen {
namespace {

class TemplateScorer final : public BankScorer {
  Residual prepare_prediction(const Executor& executor, const Model& model, const Scene& scene) override {
    const TaughtPart& taught = static_cast<const TemplateModel&>(model).part;
    const Rect& area = scene.location.area;
    assert(taught.weights.has_size(area.width, area.height));
    part_.load(executor, {{taught.channels.begin(), taught.channels.begin() + scene.channels}});
    part_weights_.assign(executor, masked(taught.weights, scene.ignored()).plane());
    for (int i = 0; i < scene.channels; ++i) expected_[i].shape(executor, area.width, area.height);
    return {.weights = weights_.shape(executor, area.width, area.height),
            .part_box = taught.is_loose ? taught.outline.box(area) : Rect{}};
  }

  void predict(Sweep& sweep, const ScoreJob& job) override {
    const PartFit* fit = &job.measured->fit;
    for (int channel = 0; channel < part_.channels(); ++channel) {
      const Plane& expected = expected_[channel].plane();
      // A camera clips where the template, made brighter, would not.
      add_stage(sweep, channel == 0
                           ? WarpJob{expected, weights_.plane(), part_[0], part_weights_.plane(),
                                     &fit->to_template, 0, job.picture.tones().white}
                           : WarpJob{expected, {}, part_[channel], part_weights_.plane(), &fit->to_template});
      add_stage(sweep, TolerateJob{bank().map(channel, kResidualMap), job.picture[channel], expected,
                                   weights_.plane(), &fit->tolerance});
    }
  }

  Picture part_;
  WorkPlane part_weights_, weights_;  ///< as taught, and in the frame
  std::array<WorkPlane, kMaxChannels> expected_;
};

std::unique_ptr<Locator> make_finder(const Model* taught, const Lattice& /*given*/) {
  assert(taught);
  return std::make_unique<PartFinder>(static_cast<const TemplateModel*>(taught)->part);
}

const TemplateTrainer kTrainer;

}  // namespace

TemplateModel::TemplateModel(const Still& still)
    : part{still.channels, {still.bounds().width, still.bounds().height}} {
  open_bank(*this, still);
  // The outermost pixels cannot be interpolated.
  for (int y = 1; y + 1 < part.weights.height; ++y)
    std::fill_n(&part.weights.at(0, y) + 1, std::max(0, part.weights.width - 2), kQ15One);
}

void TemplateModel::fields(Archive& archive, const Camera& camera, int version) {
  // Storing a number may round it up.
  constexpr double kRounding = 1e-4;
  archive.real(part.edge_tolerance, -1, kMaxEdgeTolerance);
  archive.real(part.max_strain, 0, kMaxStrain + kRounding);
  archive.plane(part.weights, 0, kQ15One);
  archive.require(!part.weights.empty() && part.weights.has_size(camera.width, camera.height));
  archive.resize(part.channels, camera.channels);
  for (Samples& picture : part.channels) {
    archive.plane(picture, &picture == part.channels.data() ? 0 : -kWhite, kWhite);
    archive.require(picture.has_size(camera.width, camera.height));
  }
  BankModel::fields(archive, camera, version);
  if (version < 2) return;
  const Rect bounds = part.weights.plane().bounds(),
             squares = shrunk_bounds(bounds, Outline::side_for(bounds));
  archive.plane(part.outline.squares, 0, 1);
  archive.require(part.outline.squares.has_size(squares.width, squares.height));
  archive.whole(part.is_loose, 0, 1);
  part.accepted.fields(archive);
}

const Method kTemplateMethod{"template",
                             "Compare a part with a taught picture",
                             2,
                             kTrainer,
                             make<Model, TemplateModel>,
                             make<Scorer, TemplateScorer>,
                             make_finder,
                             kMinLearntSide,
                             true};

}  // namespace keen
