// What the search for a part works on.
#pragma once

#include "kernels/inspect/align/fit.h"

namespace keen {

/// Sums over points go through this many lanes in a fixed order, so that all back ends round alike.
inline constexpr int kPointLanes = 256;
/// On a level: of those on a grid, and of all.
inline constexpr int kMostGridPoints = 5 * kPointLanes, kMostPoints = 9 * kPointLanes;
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
  /// Places are in pixels from the frame's centre, and values less the level's mean.
  enum Figure { kX, kY, kSlopeX, kSlopeY, kValue, kWeight, kFigures };

  const float* data = nullptr;
  int count = 0;

  KEEN_HD ReadOnly<float> operator[](Figure figure) const { return {data + figure * count}; }
};

/// The whole shifts and turns that are tried on a level: these many to either side.
struct PoseGrid {
  int across = 0, down = 0, turns = 0;
  float sine = 0;  ///< of one turn

  KEEN_HD int columns() const { return 2 * across + 1; }
  KEEN_HD int rows() const { return 2 * down + 1; }
  KEEN_HD int count() const { return columns() * rows() * (2 * turns + 1); }
};

/// One level of the frame's pyramid, with the template's points on it.
struct AlignLevel {
  Plane plane;
  float step = 1;                ///< pixels in a sample
  float half_x = 0, half_y = 0;  ///< of the frame, in pixels
  float mean = 0;                ///< of the template
  Points points;                 ///< on a grid, and then on the strongest edges
  int grid_points = 0;
  Points window;  ///< for the search
  float window_radius = 0;
  PoseGrid poses;
};

/// A `Pose`, in the precision that all GPUs are quick at.
struct Move {
  float x = 0, y = 0, sine = 0;
  float stretch[3] = {};

  KEEN_HD float cosine() const { return std::sqrt(1 - sine * sine); }
};

struct PoseMatch {
  Move move;
  float match = -1;
};

struct AlignJob {
  /// Enough for the largest frame.
  static constexpr int kMostLevels = 12;

  AlignLevel levels[kMostLevels];  ///< the finest first
  int count = 0;
  float most_stretch = 0;
  double tolerance = 0;     ///< as `fit_of` takes it
  float* scores = nullptr;  ///< room for the poses of any level
  /// Room for where the taught pose leads on each level, and then for the search of the coarsest.
  PoseMatch* starts = nullptr;
  PartFit* fit = nullptr;

  int start_count() const { return count + kSearched; }
};

struct AlignKernel {
  static void reference(const AlignJob& job);
  static void simd(const Executor& executor, const AlignJob& job);
  static void cuda(const Executor& executor, const AlignJob& job);
};

}  // namespace keen
