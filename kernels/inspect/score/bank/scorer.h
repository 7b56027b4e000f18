// A scorer that predicts each pixel, and runs the detector bank on the residual.
#pragma once

#include "kernels/inspect/score/bank/maps.h"

namespace keen {

class BankScorer : public Scorer {
 public:
  /// As a job's contrast, it has the frame measured and no detector run.
  static constexpr int kOnlyMeasure = -1;

  ScoreMap prepare(const Executor& executor, const Model& model, const Scene& scene) final;
  void score(const Executor& executor, const ScoreJob& job) final;
  /// Only fills the maps that the model predicts.
  virtual void predict(Sweep& sweep, const ScoreJob& job) = 0;

  const DetectorBank& bank() const { return bank_; }
  /// Of each layer's samples in the last frame, in sixteenths, where the executor works.
  const int* sizes() const { return sizes_.data(); }

 protected:
  /// Gives the residual's weights and sources.
  virtual Residual prepare_prediction(const Executor& executor, const Model& model, const Scene& scene) = 0;

 private:
  DetectorBank bank_;
  Rect area_, part_box_;
  Plane weights_;
  NoiseRange noise_range_;
  DeviceArray<int> sizes_;
};

}  // namespace keen
