// What the methods for material that moves past the camera share: its background, and what stays in place.
#pragma once

#include "kernels/inspect/score/bank/calibrate.h"
#include "kernels/inspect/score/surface/stages.h"

namespace keen {

class SurfaceModel : public BankModel {
 public:
  void fields(Archive& archive, const Camera& camera, int version) override;
  Samples pixel_weights() const final;
  bool has_shade() const final { return !shading[0].empty(); }

  Samples column_weights, row_weights;  ///< one row each, or none
  /// The mean of each square of the background. One row may stand for all.
  std::array<Samples, kMaxChannels> shading;
  bool is_shading_rough = false;  ///< it comes from the frame being judged, and is never stored
};

class SurfaceScorer : public BankScorer {
 public:
  void predict(Sweep& sweep, const ScoreJob& job) final;

 protected:
  Residual prepare_prediction(const Executor& executor, const Model& model, const Scene& scene) override;
  virtual void predict_channel(Sweep& sweep, const Plane& levels, int channel) = 0;
  /// Leaves the levels less their background in the difference map. The model must predict that map.
  void flatten(Sweep& sweep, const Plane& levels, int channel);

  const SurfaceModel* model_ = nullptr;
  Plane weights_;  ///< has no pixels if all count in full

 private:
  struct Background {
    WorkPlane means, across, medians, rows, shading;
  };

  bool needs_means(int channel) const {
    return model_->has_shade() || model_->predicts(kDifferenceMap, channel);
  }

  Rect area_;
  WorkPlane weight_memory_;
  std::array<Background, kMaxChannels> backgrounds_;
  DeviceArray<int> light_;
};

/// Gives a model a rough shading from one frame, by which later frames show a strong, wide stain.
void guard_shading(Evaluator& evaluator, SurfaceModel& model, const Example& example);

/// Learns the size of the frames and the gains of their columns, if there are enough frames of one width. It
/// leaves the gains with the evaluator.
Camera learn_camera(Evaluator& evaluator, const SurfaceModel& model, const TrainingSet& set,
                    std::span<const Example> examples);

/// Calibrates a model whose prediction is fitted. If the camera states a size, it first learns the shading
/// and the columns and rows that vary more than the rest. It also gives the conditions that the baseline is
/// of.
std::pair<Trained, std::vector<Condition>> calibrate_surface(Evaluator& evaluator,
                                                             const std::shared_ptr<SurfaceModel>& model,
                                                             const Camera& camera,
                                                             std::vector<Example> examples,
                                                             std::span<const Still* const> vouched);

}  // namespace keen
