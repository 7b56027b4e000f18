// Finds how a part lies: a search over shifts and turns in a small picture, and then Gauss-Newton steps on a
// few thousand points of each level of a pyramid.
#pragma once

#include <optional>

#include "common/results.h"
#include "kernels/inspect/predict/stages.h"

namespace keen {

struct Alignment {
  Pose pose;
  double gain = 1;          ///< the frame's light over the template's
  double edge_scatter = 0;  ///< how far edges lie from the template's, in pixels RMS
  bool found = true;
  bool empty = false;  ///< if not found: the frame shows next to nothing

  bool operator==(const Alignment&) const = default;
};

/// Moves places that count from the frame's centre.
struct Affine {
  Vec2 across, down, shift;

  Affine(Vec2 step_across, Vec2 step_down, Vec2 centre)
      : across(step_across), down(step_down), shift(centre) {}
  explicit Affine(const Pose& pose);
  Vec2 operator()(Vec2 place) const { return across * place.x + down * place.y + shift; }
  Affine inverse() const;
};

/// A job, but for its targets, whose pixels take the source's at the places that they are moved to.
WarpJob warp_job(const Affine& move, const Plane& source, const Plane& weights);

/// A plane and its halvings, on the host.
class HalvedLevels {
 public:
  /// `levels` lies where the executor works.
  void build(const Executor& executor, const Plane& levels);
  const std::vector<Plane>& levels() const { return levels_; }

 private:
  std::vector<WorkPlane> halved_;
  std::vector<Samples> downloaded_;
  std::vector<Plane> levels_;
};

class Aligner {
 public:
  /// Pixels that have no weight, or are not zero in `ignored`, have no say.
  Aligner(const Executor& executor, const Samples& picture, const Samples& weights, const Plane& ignored);
  Alignment find(const Executor& executor, const Plane& levels, double most_stretch);

  /// Of the template. Places are in pixels from the frame's centre.
  struct Point {
    Vec2 at, gradient;
    double value = 0, weight = 0;
  };
  struct Level {
    std::vector<Point> points;  ///< on a grid, and then on the strongest edges
    size_t grid_points = 0;
    std::vector<Point> window;  ///< for the search
    double window_radius = 0;
  };

 private:
  std::vector<Level> levels_;
  HalvedLevels pyramid_;
};

}  // namespace keen
