#include "kernels/inspect/group/defects.h"

#include "kernels/inspect/group/cells.h"

namespace keen {

std::vector<Defect> defects_of(const Findings& findings, const ScoreMap& map, const Rect& area) {
  const std::vector<Component>& components = findings.components;
  std::vector<Defect> defects;
  defects.reserve(components.size());
  for (const Component& component : components) {
    const Extent extent = extent_of(component);
    defects.push_back({extent.box().moved(area.x, area.y), extent.area, 1.0 * component.score() / kScoreUnit,
                       1.0 * component.contrast() / kLevelsPerGrey, component.bright()});
    defects.back().max_area = extent.box().width * extent.box().height;
  }
  const TileGrid grid{kCellSide, area.width, area.height};
  for (const HotCell& cell : findings.cells) {
    const auto owner = std::ranges::lower_bound(components, cell.owner, std::greater(), &Component::peak);
    if (owner == components.end() || owner->peak != cell.owner) continue;
    Defect& defect = defects[owner - components.begin()];
    if (score_in(cell.key) == owner->score()) {
      defect.in_colour |= map.layers[layer_in(cell.key)].in_colour;
      // The cells come in any order.
      defect.found_by = std::max<std::string_view>(defect.found_by, map.methods[layer_in(cell.key)]);
    }
    // As for the box, windows count only if they reach well beyond the pixels.
    if (!cell.sharp && defect.area == owner->sharp.area) continue;
    const Rect place = grid.tile(cell.index);
    defect.footprint.add_block(area.x + place.x, area.y + place.y, cell.pixels);
  }
  return defects;
}

DefectClass class_of(const Defect& defect) {
  if (defect.in_colour) return DefectClass::colour;
  const auto [length, breadth, degrees] = defect.footprint.axes();
  if (length < kMinLineLength || length < kLineElongation * breadth)
    return length <= kLargestSpot ? DefectClass::spot : DefectClass::blotch;
  const bool is_square_on = magnitude(std::remainder(degrees, 90)) <= kStreakDegrees;
  return breadth > kBroadestScratch || (is_square_on && length >= kMinStreakLength) ? DefectClass::streak
                                                                                    : DefectClass::scratch;
}

}  // namespace keen
