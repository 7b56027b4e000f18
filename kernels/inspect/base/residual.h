// What a method that predicts each pixel leaves unexplained. Planes lie where the executor works.
#pragma once

#include "kernels/inspect/base/tile_plan.h"
#include "kernels/inspect/base/tuning.h"

namespace keen {

/// A method that predicts no pixels leaves all of this as it is.
struct Residual {
  int channels = 0;
  Plane pixels[kMaxChannels];  ///< less what a misfit of edges explains; what single pixels are scored on
  Plane error;                 ///< of the luma, in full
  Plane weights;               ///< that both have been given; may have no pixels
  Rect part_box;               ///< in the template, if only the part has weight
  int outlier = kWhite;        ///< an error of about three sigmas
  TilePlans sources;           ///< of the prediction, if they lie in the frame; a defect casts ghosts there
  int link_distance = kLinkDistance;  ///< parts of a defect that lie this close are one
  /// A fault that is this many pixels across is hollow in the residual, since it has entered its own
  /// prediction.
  int hollow_from = kMaxSide;
};

}  // namespace keen
