// Runs good frames through a model that is being learnt. It works on the host, since all back ends give the
// same.
#pragma once

#include <cassert>

#include "kernels/inspect/score/bank/blocks.h"
#include "kernels/inspect/score/bank/scorer.h"
#include "kernels/inspect/score/scoring.h"

namespace keen {

/// What one frame shows of the noise that a model leaves.
struct FrameStatistics {
  struct Channel {
    std::array<int, kMaps> sizes{};
    std::array<PeakLevels, kDetectors> peaks{};
  };
  std::vector<Channel> channels;
  Condition condition;
};

class Evaluator {
 public:
  explicit Evaluator(const Executor& host) : host_(host) { assert(!host.on_gpu()); }

  const Executor& executor() const { return host_; }
  /// For the calls that follow, through which the model must last. Call it again after changing the model.
  void use(const BankModel& model) {
    model_ = &model;
    scene_.reset();
  }
  void use(const BankModel&&) = delete;
  void set_column_gains(const Samples& gains) { picture_.set_column_gains(host_, gains); }

  /// The frame with its columns evened out. It and the maps last until the next call.
  const Picture& load(const Still& still);
  /// Fills the maps that the model predicts.
  const DetectorBank& predict(const Example& example);
  /// With no peaks.
  FrameStatistics measure(const Example& example, int min_contrast = BankScorer::kOnlyMeasure);
  FrameStatistics statistics(const Example& example);
  /// The frame's score under a model that is complete.
  double score(const Example& example, int min_contrast);
  /// Of the last example.
  SampledRuns runs() const {
    return {picture_[0].crop(scene_->location.area), scoring_.map().residual.weights};
  }

 private:
  BankScorer& start(const Example& example);

  const Executor& host_;
  const BankModel* model_ = nullptr;
  std::optional<Scene> scene_;
  Picture picture_;
  Scoring scoring_;
  Measurements measured_{};
};

}  // namespace keen
