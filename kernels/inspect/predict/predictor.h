// Says what each pixel should be, by one of the three methods, and leaves the residual in the bank's maps.
#pragma once

#include "kernels/inspect/base/picture.h"
#include "kernels/inspect/locate/lattice/fit.h"
#include "kernels/inspect/locate/part/aligner.h"
#include "kernels/inspect/score/bank/maps.h"

namespace keen {

/// Where the product lies in one frame.
struct Location {
  Rect area;                                ///< that is inspected
  std::shared_ptr<const LatticeFit> cells;  ///< for `pitch`
  Alignment alignment;                      ///< for a template

  bool operator==(const Location&) const = default;
};

/// All that a frame's result depends on, besides its pixels and the user's limits.
struct Scene {
  std::shared_ptr<const Model> model;
  std::shared_ptr<const Image> mask;  ///< not zero where pixels are ignored
  Location location;
  double edge_tolerance = 0;  ///< as `fit_of` takes it
  /// If set, the part is looked for in each frame, and the location's alignment is not used.
  std::shared_ptr<const Landmarks> landmarks;

  bool operator==(const Scene&) const = default;
};

class Predictor {
 public:
  /// Prepares the tables for a scene. Only its alignment and tolerance may change afterwards.
  void install(const Executor& executor, const Scene& scene);
  /// Leaves the `light` or the part's `fit` where the executor works.
  void predict(Sweep& sweep, const Picture& picture, const Scene& scene, const DetectorBank& bank, int* light,
               PartFit* fit);

  /// Of the pixels of the last prediction. It has no pixels if all count in full.
  const Plane& weights() const { return weights_; }
  const TilePlan* plans() const { return plans_.data(); }

 private:
  struct Background {
    WorkPlane means;
    std::array<WorkPlane, 2> medians;
    WorkPlane rows;
  };

  void install_part(const Executor& executor, const Scene& scene);
  void install_surface(const Executor& executor, const Scene& scene);
  void predict_part(Sweep& sweep, const Picture& picture, const DetectorBank& bank, int channel,
                    const PartFit* fit);
  void predict_surface(Sweep& sweep, const Plane& levels, const Scene& scene, const DetectorBank& bank,
                       int channel, int* light);
  /// Takes the background out of the levels, given the means of their squares.
  void flatten(Sweep& sweep, const Plane& levels, int channel, const Plane& flat);

  Plane weights_, rim_;
  WorkPlane weight_memory_, rim_memory_;
  std::array<Background, kMaxChannels> backgrounds_;
  std::array<WorkPlane, kMaxChannels> shading_;
  DeviceArray<TilePlan> plans_;
  Picture part_;
  Aligner aligner_;
  WorkPlane part_weights_;
  std::array<WorkPlane, kMaxChannels> expected_;
};

}  // namespace keen
