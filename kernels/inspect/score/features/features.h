// The scorer `features` holds each patch of a frame against the nearest taught one, as a pretrained network
// describes them (PatchCore, by Roth et al., 2022; AnomalyDINO, by Damm et al., 2025). Since that says little
// of colour and place, it also holds the frame's layout against those of the taught frames.
#pragma once

#include "kernels/inspect/score/features/coreset.h"
#include "kernels/inspect/score/features/layouts.h"
#include "kernels/inspect/score/features/view.h"
#include "kernels/inspect/score/method.h"
#include "kernels/network/model_file.h"
#include "kernels/network/transformer.h"

namespace keen {

extern const Method kFeaturesMethod;

inline constexpr ModelName kDinov2Small{"facebook/dinov2-small", "model.safetensors", 0x15FA9FA0};
/// Of its twelve. On 18 public products six tell faults as well as all do, and four do not.
inline constexpr int kFeatureBlocks = 6;

/// They are read once. Throws, with how to get them, if they are missing or wrong.
std::shared_ptr<const TransformerWeights> feature_weights(const Executor& executor);

class FeatureModel final : public Model {
 public:
  const Method& method() const override { return kFeaturesMethod; }
  void fields(Archive& archive, const Camera& camera, int version) override;
  std::string objection(const Executor& executor, int channels) const override;

  ViewShape shape;
  std::vector<Samples> background;  ///< the mean view, for each channel
  Samples judged;                   ///< 1 for each patch that counts; empty if all do
  Linear whitening;                 ///< from tokens to descriptors
  std::vector<int8_t> entries;
  Samples exemplars;  ///< a row for each sample of a layout; empty if layouts are not compared
  ExemplarSets variants;
  /// The responses that score 0 and `kScoreAtLimit`.
  std::array<int, kResponses> bases{}, limits{};

  std::array<ScoreScale, kResponses> scales() const;
};

/// Scores the frames of one scene.
class FeatureScorer final : public Scorer {
 public:
  ScoreMap prepare(const Executor& executor, const Model& model, const Scene& scene) override;
  void score(const Executor& executor, const ScoreJob& job) override;

  /// These are of the last frame, where the executor works.
  const PatchDistances& distances() const { return distances_; }
  const PatchSet& patches() const { return patches_; }
  const ViewLayout& layout() const { return viewer_.layout(); }

 private:
  Viewer viewer_;
  Transformer network_;
  PlacedLayer whitening_;
  PatchSet patches_;
  Coreset coreset_;
  TaughtLayouts layouts_;
  ExemplarSets variants_;
  DeviceArray<int> of_descriptors_;
  PatchDistances distances_{};
  std::array<ScoreScale, kResponses> scales_;
  WorkPlane scores_, cells_;
  int cell_side_ = kCellSide, probes_ = 1;
};

class FeatureTrainer final : public Trainer {
 public:
  Trained teach(const TrainingSet& set) const override;
  std::shared_ptr<const Model> admit(const Executor& host, const Model& model, const Camera& camera,
                                     const Example& example) const override;
};

}  // namespace keen
