// A generated part that no two frames show alike: an L-shaped casting with three holes, which lies anywhere
// on a belt at any angle. Its outline wanders, and its surface has a grain.
#pragma once

#include <span>

#include "kernels/panel/panel.h"

namespace keen {

class Casting {
 public:
  Casting(const PanelSpec& spec, uint64_t frame, int width, int height);

  /// From its own places, in pixels, to those about the frame's centre.
  const AffineMap& pose() const { return pose_; }
  /// At a pixel of the frame, with no noise.
  double grey_at(Vec2 pixel) const;
  /// Round dents on its metal, well apart. Throws if there are too many.
  std::vector<PlantedDefect> dents(const PanelSpec& spec) const;

 private:
  struct Wave {
    Vec2 frequency;
    double phase;
  };
  static double height_of(std::span<const Wave> waves, Vec2 place);

  Rect bounds_;
  double size_, blur_, brightness_;
  uint64_t seed_;
  AffineMap pose_, back_;
  std::vector<Wave> outline_, grain_;
};

}  // namespace keen
