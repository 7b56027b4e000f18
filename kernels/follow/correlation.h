// A correlation filter, which finds an object near where it is expected.
//
// The filter is no larger than the object, and is trained on every shift of a patch several times as wide, so
// it learns to reject the real background (as in Galoogahi, Fagg and Lucey, 2017). It learns by steepest
// descent, with each frequency's error weighted against the patch's power there. A step changes only what the
// new patch can see, so earlier appearances are kept.
//
// A look takes the whole patch through the Fourier transform. A glance tries only the nearest shifts, on the
// few cells that those need, for a sixth of the work.
#pragma once

#include <optional>

#include "common/random.h"
#include "kernels/follow/features.h"

namespace keen {

/// The patch round one place, and the filter's best response in it.
struct Observation {
  SubpixelBox box;
  double peak = 0;          ///< about 1 for a patch that has been learnt
  double trusted_peak = 0;  ///< at that place, of the filter as it was last trusted
  Vec2 shift;               ///< of the box from the patch's centre, in cells
  Floats spectrum;
  CellNorms norms;
};

class CorrelationFilter {
 public:
  /// The box gives the object's shape.
  explicit CorrelationFilter(const SubpixelBox& box);

  void look(const FollowedFrame& frame, const SubpixelBox& expected, Observation& observation) const;
  /// With the filter as it was last trusted, and the norms of a recent look. It gives no spectrum, and
  /// nothing if the peak is over a cell and a half away.
  std::optional<Observation> glance(const FollowedFrame& frame, const SubpixelBox& expected,
                                    const CellNorms& norms);
  /// With the filter as it was last trusted. The places share one trip to a GPU, and have a thread each.
  void look_as_trusted(const FollowedFrame& frame, std::span<const SubpixelBox> expected,
                       std::span<Observation> observations) const;
  /// Takes the object to be exactly in the box.
  void learn_anew(const FollowedFrame& frame, const SubpixelBox& box);
  void learn(const FollowedFrame& frame, const Observation& observation, bool trusted);
  /// Forgets what it has learnt since it was last trusted.
  void revert();

 private:
  Vec2 cell_size(const SubpixelBox& box) const {
    return {box.size.x / object_cells_.x, box.size.y / object_cells_.y};
  }
  /// The levels round each box, one patch after another.
  const uint16_t* fetch_patches(const FollowedFrame& frame, std::span<const SubpixelBox> boxes,
                                int cells) const;
  /// Fades out the features of so many cells in the middle of a patch.
  void apply_window(const FollowedFrame& frame, const SubpixelBox& box, int cells, float* features) const;
  void read_patch(const FollowedFrame& frame, const uint16_t* levels, const SubpixelBox& box,
                  Observation& observation, PatchScratch& scratch) const;
  SubpixelBox shifted(const SubpixelBox& box, Vec2 cells) const;
  void trust();
  /// Leaves the response in the scratch's grid.
  void correlate(const Executor& executor, const Floats& filter, const Floats& patch,
                 PatchScratch& scratch) const;
  /// Moves the box to the response's peak, and gives that point's index.
  int find_peak(const Floats& response, const SubpixelBox& expected, Observation& observation) const;
  void descend(const FollowedFrame& frame, const Observation& observation, double rate);

  Vec2 object_cells_;
  GridTransform whole_, support_, fine_;
  Floats filter_, trusted_;  ///< as spectra
  Floats taps_;              ///< the trusted one cell by cell, or empty until a glance needs it
  bool is_trusted_ = true;   ///< the two are the same
  std::vector<Observation> memory_;
  int learnt_ = 0;
  Random random_{1};
  Floats step_, change_, weights_;
};

}  // namespace keen
