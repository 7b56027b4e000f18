// An LCD-like test pattern with planted defects, whose places are known.
#pragma once

#include <vector>

#include "common/image.h"
#include "common/results.h"

namespace keen {

struct PanelSpec {
  double pitch_x = 24.3, pitch_y = 18.7;  ///< 0 turns an axis off
  double angle = 0;                       ///< degrees, clockwise on screen
  double noise = 2;                       ///< sigma, in 8-bit grey levels
  double blur = 0.7;                      ///< sigma of the lens, in pixels
  int defects = 3;
  double strength = 10;  ///< of the weakest defect, in sigmas; the strongest has twice that
  unsigned seed = 1;
  bool part = false;     ///< in a bezel, on a belt, and at another pose in each frame
  bool casting = false;  ///< in place of the panel

  Vec2 x_axis() const;
  Lattice lattice() const;
};

/// Where a part lies in a frame: within 2° and a fiftieth of the frame's size.
AffineMap pose_of_part(const PanelSpec& spec, uint64_t frame, int width, int height);

struct PlantedDefect {
  enum class Shape { point, blob, line };
  Shape shape = Shape::point;
  Rect box;
  double contrast = 0;  ///< signed, in 8-bit grey levels
  std::vector<std::pair<int, int>> pixels;
};

/// Places a frame's defects well apart, with corners and borders favoured. Throws if they do not fit.
std::vector<PlantedDefect> plant_defects(const PanelSpec& spec, uint64_t frame, int width, int height);

/// Draws one frame into a grey plane. The noise is new in each frame; the pattern stays, unless it is a part.
void draw_panel(const PanelSpec& spec, uint64_t frame, const std::vector<PlantedDefect>& defects,
                const Plane& target);

}  // namespace keen
