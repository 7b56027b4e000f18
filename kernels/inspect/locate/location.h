// Where the material or the part lies in a frame.
#pragma once

#include "kernels/inspect/locate/lattice/fit.h"
#include "kernels/inspect/locate/part/aligner.h"

namespace keen {

struct Location {
  Rect area;              ///< that is inspected
  LatticeFitPtr lattice;  ///< of periodic material
  /// A part is looked for by its landmarks, among the frame's kernels, unless its alignment is given.
  std::shared_ptr<const Landmarks> landmarks;
  std::optional<Alignment> alignment;
  double edge_tolerance = 0;  ///< as `fit_of` takes it

  /// Of periodic material, with what a mask hides beside it; otherwise 0.
  int material_width() const { return lattice ? area.width + lattice->masked_width : 0; }
  bool operator==(const Location&) const = default;
};

/// All that a scorer's tables depend on, besides its model.
struct Scene {
  std::shared_ptr<const Image> mask;  ///< not zero where pixels are ignored
  int channels = 1;
  Location location;

  /// The mask within the location's area. It has no pixels if there is none.
  Plane ignored() const {
    return mask ? mask_plane(mask.get(), location.area.bottom()).crop(location.area) : Plane{};
  }
  /// Whether all but the part's alignment and tolerance is the same.
  bool shares_tables_with(const Scene& other) const {
    return mask == other.mask && channels == other.channels && location.area == other.location.area &&
           location.lattice == other.location.lattice && location.landmarks == other.location.landmarks;
  }
  bool operator==(const Scene&) const = default;
};

}  // namespace keen
