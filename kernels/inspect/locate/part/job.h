// What the search for a part works on.
#pragma once

#include "kernels/inspect/locate/part/fit.h"

namespace keen {

/// Sums over points go through this many lanes in a fixed order, so that all back ends round alike.
inline constexpr int kPointLanes = 256;
/// On an octave: of those on a grid, and of all.
inline constexpr int kMaxGridPoints = 5 * kPointLanes, kMaxPoints = 9 * kPointLanes;
/// Halving darkens this many samples at the rim.
inline constexpr int kRim = 2;

/// Lets a GPU start these loads ahead of earlier stores.
template <class Item>
struct ReadOnly {
  const Item* items;

  KEEN_HD Item operator[](int index) const {
#ifdef __CUDA_ARCH__
    return __ldg(items + index);
#else
    return items[index];
#endif
  }
};

/// Points of the template, figure by figure. They are padded to whole lanes with points of no weight.
struct Points {
  /// Places are in pixels from the frame's centre, and values less the octave's mean.
  enum Figure { kX, kY, kSlopeX, kSlopeY, kValue, kWeight, kFigures };

  const float* data = nullptr;
  int count = 0;

  KEEN_HD ReadOnly<float> operator[](Figure figure) const { return {data + figure * count}; }
};

/// About the frame's centre.
using Pose = Affine<float>;

/// The whole shifts and angles that are tried on an octave: these many to either side.
struct PoseGrid {
  int across = 0, down = 0, angles = 0;
  float sine = 0;  ///< of one rotation

  KEEN_HD Vec2f rotation(int angle) const {
    const float own = sine * static_cast<float>(angle);
    return {std::sqrt(1 - own * own), own};
  }
  KEEN_HD int columns() const { return 2 * across + 1; }
  KEEN_HD int rows() const { return 2 * down + 1; }
  KEEN_HD int count() const { return columns() * rows() * (2 * angles + 1); }
};

/// One octave of the frame's pyramid, with the template's points on it.
struct Octave {
  Plane plane;
  float step = 1;  ///< pixels in a sample
  Vec2f half;      ///< of the frame, in pixels
  float mean = 0;  ///< of the template
  Points points;   ///< on a grid, and then on the strongest edges
  int grid_points = 0;
  Points window;  ///< for the search
  float window_radius = 0;
  PoseGrid poses;

  /// From the template's places to where a pose puts them, in samples.
  KEEN_HD Pose in_samples(const Pose& pose) const {
    const float scale = 1 / step;
    return {(pose.origin + half) * scale - Vec2f{0.5F, 0.5F}, pose.across * scale, pose.down * scale};
  }
};

struct Hypothesis {
  Pose pose;
  float ncc = -1;
};

struct AlignJob {
  /// Enough for the largest frame.
  static constexpr int kMaxOctaves = 12;

  Octave octaves[kMaxOctaves];  ///< the finest first
  int count = 0;
  float max_strain = 0;
  double tolerance = 0;     ///< as `fit_of` takes it
  float* scores = nullptr;  ///< room for the poses of any octave
  /// Room for where the taught pose leads on each octave, and then for the search of the coarsest.
  Hypothesis* starts = nullptr;
  PartFit* fit = nullptr;

  int start_count() const { return count + kSearched; }
};

struct AlignKernel {
  static void reference(const AlignJob& job);
  static void simd(const Executor& executor, const AlignJob& job);
  static void cuda(const Executor& executor, const AlignJob& job);
};

}  // namespace keen
