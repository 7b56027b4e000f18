// Diffuses an endless stream of slices, in slabs that overlap.
#pragma once

#include "kernels/diffuse/averager.h"

namespace keen {

/// The overlap at which seams are lost in the noise that is left: three diffusion lengths, and an iteration's
/// reach.
int ample_overlap(const DiffuseSettings& settings, int iterations);

class Slabs {
 public:
  Slabs(int width, int height) : held_{width, height} {}

  /// No value of the slice has a greater magnitude than `peak`.
  void add(Slice slice, float peak) {
    held_.slices.push_back(std::move(slice));
    held_.peak = std::max(held_.peak, peak);
  }
  /// Forgets the stream, but not what was measured on it.
  void clear();
  void measure_again() { estimate_ = {}; }
  /// As used for the latest slab.
  const DiffusionStrength& strength() const { return used_; }

  /// Gives the next `count` slices, and keeps `overlap` of them for the slab after. All are brought to where
  /// the newest slice lies, which is the host or the executor's GPU. What `given` leaves at its default is
  /// measured. Nothing if it was stopped.
  std::vector<Slice> take(Diffuser& diffuser, const Executor& executor, const DiffuseSettings& settings,
                          const DiffusionStrength& given, int count, int overlap,
                          const Diffuser::Monitor& monitor);

  /// Likewise for video. Each slice is averaged with `halo` others on each side along their motion, and then
  /// diffused alone.
  std::vector<Slice> take_moving(Diffuser& diffuser, const Executor& executor,
                                 const DiffuseSettings& settings, const DiffusionStrength& given, int count,
                                 int halo, const Diffuser::Monitor& monitor);

 private:
  /// The slab for the next `count` slices, which start at its index `first`.
  Volume cut_slab(const Executor& executor, int count, int overlap, int& first);
  void use(const DiffusionStrength& given, const DiffusionStrength& measured);
  void measure(const Executor& executor, Volume slab, const DiffuseSettings& settings, bool iterations_too);

  struct Estimate {
    MeasuredStrength strength;
    bool contrast_fixed = false;
    int tries = 0, slabs_to_skip = 0;
  };

  Volume held_;
  int behind_ = 0;  ///< of the slices held, those that have been given
  Estimate estimate_;
  DiffusionStrength used_;
  PathAverager averager_;
};

}  // namespace keen
