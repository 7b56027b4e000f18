// Queues all that is worked out of a frame before grouping: the part's pose, each model's scores, and the
// sums for its health.
#pragma once

#include "kernels/inspect/score/method.h"

namespace keen {

class Scoring {
 public:
  /// For the calls that follow, until which the models must last. It may wait for the GPU.
  void prepare(const Executor& executor, std::span<const Model* const> models, const Scene& scene);
  /// Fills in the part's fit, if the location is of one. It may differ from the prepared one in its alignment
  /// and tolerance.
  void align(const Executor& executor, const Picture& picture, const Location& location,
             Measurements* measured);
  /// After `align`.
  void score(const Executor& executor, const Picture& picture, int min_contrast, Measurements* measured,
             bool is_crowded = false);
  /// All three steps, on the host and at the default contrast, for a frame that is in `picture`.
  Measurements score_example(const Executor& host, std::span<const Model* const> models,
                             const Picture& picture, const Example& example);
  /// Of the last `score`, on the host. The box lies in the location's area.
  int highest_score(const Rect& box) const;
  /// From the measurements of the last `score`, on the host.
  Condition condition(const Measurements& measured) const;

  /// The layers of all the scorers, and the residual of the first. Its scales are not the frame's.
  const ScoreMap& map() const { return map_; }
  /// Where the executor works, with the frame's scales.
  ScoreLayer* layers() const { return layers_.data(); }
  Scorer& first_scorer() const { return *parts_[0].scorer; }

 private:
  struct Part {
    const Method* method = nullptr;
    std::unique_ptr<Scorer> scorer;
    size_t first_layer = 0;
  };

  Location location_;
  int frame_width_ = 0;
  Aligner aligner_;
  std::vector<Part> parts_;
  ScoreMap map_;
  DeviceArray<ScoreLayer> layers_;
  std::optional<HealthJob> health_;
};

}  // namespace keen
