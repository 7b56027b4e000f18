// The scorer `features` holds each patch of a frame against the nearest taught one, as a pretrained network
// describes them (PatchCore, by Roth et al., 2022; AnomalyDINO, by Damm et al., 2025). Since that says little
// of colour and place, it also holds the frame's layout against those of the taught frames.
#pragma once

#include "kernels/inspect/score/features/coreset.h"
#include "kernels/inspect/score/features/layouts.h"
#include "kernels/inspect/score/features/view.h"
#include "kernels/inspect/score/method.h"
#include "kernels/network/model_file.h"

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

class FeatureTrainer final : public Trainer {
 public:
  Trained teach(const TrainingSet& set) const override;
};

}  // namespace keen
