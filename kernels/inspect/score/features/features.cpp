#include "kernels/inspect/score/features/features.h"

#include <mutex>

#include "kernels/support/side_by_side.h"

namespace keen {
namespace {

/// A cell is at most a quarter of a patch wide, and a fault lifts the patches this far round it.
constexpr double kCellsInAPatch = 4, kLiftedPatches = 1.5;

const FeatureTrainer kTrainer;

}  // namespace

ScoreMap FeatureScorer::prepare(const Executor& executor, const Model& model, const Scene& scene) {
  const auto& taught = static_cast<const FeatureModel&>(model);
  const Rect& area = scene.location.area;
  const ViewShape shape = taught.shape.fitted(area);
  const bool as_taught = shape.columns == taught.shape.columns && shape.rows == taught.shape.rows;
  viewer_.prepare(executor, shape, scene, taught.background, as_taught ? taught.judged : Samples());
  network_.prepare(executor, feature_weights(executor), shape.columns, shape.rows);
  whitening_.assign(executor, taught.whitening);
  coreset_.assign(executor, taught.entries);
  const size_t patches = shape.patches();
  patches_.resize(executor, shape.patches());
  distances_ = {viewer_.counted(), of_descriptors_.resize(executor, patches * coreset_.shares()), nullptr,
                coreset_.shares()};
  if (as_taught && !taught.exemplars.empty()) {
    layouts_.assign(executor, taught.exemplars, shape.patches());
    distances_.of_layouts = layouts_.squares();
    variants_ = taught.variants;
  }
  scales_ = taught.scales();
  scores_.shape(executor, shape.columns, shape.rows);

  const Vec2 patch = shape.step * kPatchSide;
  const double narrowest = std::min(patch.x, patch.y), widest = std::max(patch.x, patch.y);
  int spread = 0;
  while (kCellsInAPatch * (2 * kCellSide << spread) <= narrowest) ++spread;
  cell_side_ = kCellSide << spread;
  probes_ = std::min(kCellSide, static_cast<int>(std::ceil(kCellsInAPatch * cell_side_ / narrowest)));
  const auto radius =
      static_cast<int>(std::ceil(kLiftedPatches * std::min(widest, 2 * narrowest) / kCellSide));
  return {.layers = {{.values = cells_.shape(executor, ceil_div(area.width, cell_side_),
                                             ceil_div(area.height, cell_side_)),
                      .spread_x = spread,
                      .spread_y = spread,
                      .radius_x = radius,
                      .radius_y = radius,
                      .has_own_weights = true}},
          .blur = (radius + 1) * kCellSide};
}

void FeatureScorer::score(const Executor& executor, const ScoreJob& job) {
  viewer_.run(executor, job.picture, &job.measured->fit, network_.patches());
  side_by_side(executor, 2, [&](int branch) {
    if (branch == 0) {
      network_.run(executor, job.is_crowded);
      patches_.describe(executor, whitening_.layer(), network_.output());
      coreset_.search(executor, patches_.all(), of_descriptors_.data());
    } else {
      viewer_.finish_layout(executor);
      if (distances_.of_layouts) layouts_.search(executor, viewer_.layout(), variants_, viewer_.counted());
    }
  });
  run_stage(executor, ScorePatchJob{scores_.plane(), distances_, scales_});
  run_stage(executor, SpreadScoresJob{cells_.plane(), scores_.plane(), viewer_.kept(), viewer_.maps(),
                                      cell_side_, probes_});
}

std::shared_ptr<const TransformerWeights> feature_weights(const Executor& executor) {
  // Never destroyed, since an element may outlive static destructors.
  static auto& weights = *new std::shared_ptr<const TransformerWeights>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (!weights) {
    const TensorFile file(kDinov2Small);
    weights = std::make_shared<TransformerWeights>(
        executor.host(), std::bind_front(&TensorFile::tensor, &file), kFeatureBlocks);
  }
  return weights;
}

std::string FeatureModel::objection(const Executor& executor, int channels) const {
  if (std::cmp_not_equal(channels, background.size()))
    return "has features that were taught in colour; teach it with colour=luma, or set features=off";
  feature_weights(executor);
  return "";
}

std::array<ScoreScale, kResponses> FeatureModel::scales() const {
  std::array<ScoreScale, kResponses> all;
  for (int i = 0; i < kResponses; ++i)
    all[i] = {bases[i], static_cast<float>(kScoreAtLimit * kScoreUnit / (limits[i] - bases[i]))};
  return all;
}

void FeatureModel::fields(Archive& archive, const Camera& camera, int /*version*/) {
  constexpr int kMaxResponse = 1 << 24, kMaxLayoutSample = kWhite / ViewLayout::kLevelsPerStep;
  archive.require(archive.raw(kDinov2Small.checksum) == kDinov2Small.checksum,
                  "it needs other weights than this release has");
  shape.fields(archive);
  archive.resize(background, camera.channels);
  for (Samples& channel : background) {
    archive.plane(channel, -kWhite, kWhite);
    archive.require(channel.has_size(shape.bounds().width, shape.bounds().height));
  }
  archive.plane(judged, 0, 1);
  archive.require(judged.empty() || judged.has_size(shape.columns, shape.rows));
  archive.bytes(whitening.weights, kTokenWidth * kTokenWidth, kMaxWeight);
  archive.floats(whitening.scales, kTokenWidth);
  archive.floats(whitening.biases, kTokenWidth);
  archive.require(whitening.weights.size() == size_t{kTokenWidth} * kTokenWidth &&
                  whitening.scales.size() == kTokenWidth && whitening.biases.size() == kTokenWidth);
  archive.bytes(entries, kMaxEntriesWithAdded * kTokenWidth, kMaxWeight);
  archive.require(!entries.empty() && entries.size() % kTokenWidth == 0);
  archive.plane(exemplars, -kMaxLayoutSample, kMaxLayoutSample);
  archive.require(
      exemplars.empty() ||
      exemplars.has_size(kExemplars, ViewLayout{nullptr, ViewLayout::kSamplesAcross * shape.columns,
                                                ViewLayout::kSamplesAcross * shape.rows}
                                         .size()));
  archive.whole(variants.count, 1, kMaxVariants);
  for (int& bits : std::span(variants.bits, variants.count)) archive.whole(bits, INT32_MIN, INT32_MAX);
  for (int i = 0; i < kResponses; ++i) {
    archive.whole(bases[i], -kMaxResponse, kMaxResponse);
    archive.whole(limits[i], bases[i] + 1, kMaxResponse + 1);
  }
}

const Method kFeaturesMethod{.name = "features",
                             .description = "Compare patches as a pretrained network describes them",
                             .version = 1,
                             .trainer = kTrainer,
                             .make_model = make<Model, FeatureModel>,
                             .make_scorer = make<Scorer, FeatureScorer>,
                             .is_secondary = true,
                             .can_be_first = false};

}  // namespace keen
