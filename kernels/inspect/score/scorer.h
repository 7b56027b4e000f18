#pragma once

#include "kernels/inspect/health/sums.h"
#include "kernels/inspect/locate/location.h"
#include "kernels/inspect/score/score_map.h"

namespace keen {

class Model;

/// What is measured of a frame besides its scores. It starts as zeros.
struct Measurements {
  PartFit fit;
  HealthSums sums;
  struct {
    int size;    ///< the residual's mean magnitude, in sixteenths of a level
    float gain;  ///< the score of a pixel that is one level off
  } noise;
};

/// One frame's work. Its pointers are to where the executor works.
struct ScoreJob {
  const Picture& picture;
  Measurements* measured;   ///< holds the part's fit, and takes the noise from a scorer that has a residual
  ScoreLayer* layers;       ///< the scorer's own, whose scales it may change to suit the frame
  int min_contrast = 0;     ///< in levels; what is fainter is not to score
  bool is_crowded = false;  ///< other frames keep the GPU busy; no result depends on it
};

/// Turns located frames into a `ScoreMap`. Each frame in flight has its own, so no result depends on an
/// earlier frame.
class Scorer {
 public:
  virtual ~Scorer() = default;

  /// Makes its tables and memory, which may wait for the GPU, and says where the scores will lie. The model
  /// is of its own method, and lasts until the next call.
  virtual ScoreMap prepare(const Executor& executor, const Model& model, const Scene& scene) = 0;
  /// On a GPU it only launches kernels, which become part of a graph.
  virtual void score(const Executor& executor, const ScoreJob& job) = 0;
};

}  // namespace keen
