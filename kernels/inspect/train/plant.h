// Finds the least faults that models see, by planting squares in good frames.
#pragma once

#include "kernels/inspect/recipe/teaching_report.h"
#include "kernels/inspect/score/scoring.h"

namespace keen {

using Sensitivity = std::vector<TeachingReport::Fault>;

/// Of two models together.
Sensitivity best_of(Sensitivity one, const Sensitivity& other);

class Planter {
 public:
  /// The frames are those of `first` that are held out, or else its first.
  Planter(const TrainingSet& set, const Trained& first);

  /// A tenth of the width of the part, or of the frame.
  int gross_size() const { return gross_size_; }
  bool is_estimate() const { return is_estimate_; }
  /// For squares from 2 px to the gross size. Those under `min_size` are not tried.
  Sensitivity measure(const Trained& trained, int min_size = 0);
  /// The share of such squares that any of the models sees.
  double share_seen(std::span<const Trained* const> all, int size, int contrast);

 private:
  void use(std::span<const Trained* const> all);
  double trial(int size, int contrast);
  std::vector<Rect> places(const Example& example, int size);

  const Executor& host_;
  const TaughtPart* part_;
  std::vector<Example> examples_;
  bool is_estimate_;
  int gross_size_;
  size_t trials_ = 0;
  std::vector<const Model*> models_;
  std::optional<Scene> scene_;
  Picture picture_;
  Scoring scoring_;
};

}  // namespace keen
