// The method `template` predicts a frame from the picture of a good part, aligned with it.
#pragma once

#include "kernels/inspect/score/bank/calibrate.h"

namespace keen {

extern const Method kTemplateMethod;

class TemplateModel final : public BankModel {
 public:
  TemplateModel() = default;
  /// With that frame as its template, and not yet calibrated.
  explicit TemplateModel(const Still& still);

  const Method& method() const override { return kTemplateMethod; }
  std::shared_ptr<BankModel> copy() const override { return std::make_shared<TemplateModel>(*this); }
  void fields(Archive& archive, const Camera& camera, int version) override;
  bool predicts(MapName /*map*/, int /*channel*/) const override { return false; }
  bool has_shade() const override { return true; }
  const TaughtPart* taught_part() const override { return &part; }
  Samples pixel_weights() const override { return part.weights; }

  TaughtPart part;
};

class TemplateTrainer final : public BankTrainer {
 public:
  Trained teach(const TrainingSet& set) const override;
  std::optional<Location> locate(const Executor& host, const Model& model, const Camera& camera,
                                 const Still& still) const override;
  std::shared_ptr<const Model> admit(const Executor& host, const Model& model, const Camera& camera,
                                     const Example& example) const override;
};

/// Looks for the part in each frame.
std::vector<Example> align_all(Evaluator& evaluator, const TaughtPart& part,
                               std::span<const Still* const> stills);

}  // namespace keen
