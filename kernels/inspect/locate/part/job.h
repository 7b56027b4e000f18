// What the search for a part works on.
#pragma once

#include "kernels/inspect/locate/part/fit.h"
#include "kernels/support/rows.h"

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
  /// Places are in pixels from the centre of the frame or of the part, and values less the octave's mean.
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
  float step = 1;   ///< pixels in a sample
  Vec2f half;       ///< of the plane's picture, in pixels
  Vec2f corner;     ///< of the box round the points
  float arm = 1;    ///< how far those that tell the angle lie from each other
  float slack = 0;  ///< an edge that lies this many pixels off is not yet taken for a defect
  float mean = 0;   ///< of the template
  Points points;    ///< on a grid, and then on the strongest edges
  int grid_points = 0;
  Points window;  ///< for the search
  float window_radius = 0;
  PoseGrid poses;
  Vec2f open;  ///< a direction in which this octave may be the first to tell a shift, or zero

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

/// The wide search matches a disc of this radius, in samples of which the part's own radius has so many.
inline constexpr int kDiscRadius = 9, kDiscSamples = 256, kPartRadius = 7;
/// At so many angles and sizes, the part's rim is never more than about half a sample off.
inline constexpr int kDiscAngles = 32, kDiscSizes = 3, kDiscs = kDiscAngles * kDiscSizes;
/// The places that it follows up, and the most poses in which a part may look much the same.
inline constexpr int kWideStarts = 4, kMaxTwins = 128;

/// What the search at any angle and size needs besides its octaves, of which it matches on the last.
struct WideTables {
  const int16_t* discs = nullptr;  ///< the part at each angle and size, with no mean, and all of one norm
  const Pose* disc_poses = nullptr;
  const int* offsets = nullptr;  ///< of a disc's samples in the plane
  float min_variance = 0;        ///< of samples that may show the part
  const Pose* twins = nullptr;   ///< under which the part looks much the same
  int twin_count = 0;
  int judging = 0;  ///< the octave on which poses are told apart
  Vec2f centre;     ///< of the part, from that of the taught frame
  bool follows_narrow = false;
  /// How well the narrow search's pose matches, or -1.
  float* narrow_ncc = nullptr;

  KEEN_HD bool is_needed() const { return *narrow_ncc < kSureNarrowNcc; }
};

struct AlignJob {
  /// Enough for the largest frame.
  static constexpr int kMaxOctaves = 13;

  Octave octaves[kMaxOctaves];  ///< the finest first
  int count = 0;
  float max_strain = 0;
  double tolerance = 0;     ///< as `fit_of` takes it
  float* scores = nullptr;  ///< room for the poses of any octave, or for the wide search's places
  /// Room for where the taught pose leads on each octave, and then for the search of the coarsest.
  Hypothesis* starts = nullptr;
  PartFit* fit = nullptr;
  WideTables wide;

  KEEN_HD bool is_wide() const { return wide.discs != nullptr; }
  /// Of the wide search. Its plane has a margin, so that a disc may lie anywhere in the frame.
  KEEN_HD Rect places() const { return octaves[count - 1].plane.bounds().grown(-kDiscRadius); }
  KEEN_HD int place_count() const { return places().width * places().height; }
  int start_count() const { return is_wide() ? kWideStarts : count + kSearched; }
};

/// Matches the discs at each place. A score's lowest bits say which matched best.
struct MatchDiscsJob {
  static constexpr unsigned kDiscBits = 127;
  static_assert(kDiscs <= kDiscBits + 1);

  int count;  ///< of places
  Rect places;
  Plane plane;
  WideTables tables;
  float* scores;

  template <class Team>
  KEEN_HD void run(int index) const {
    if (!tables.is_needed()) return;
    const int16_t* centre =
        plane.row<int16_t>(places.y + index / places.width) + places.x + index % places.width;
    unsigned best = 0;
    // Most places show only the belt, which a few samples tell.
    if (variance<Team, 7>(centre) >= tables.min_variance) {
      int16_t own[kDiscSamples];
      each_item<Team>(kDiscSamples,
                      [&](int i) { own[i] = static_cast<int16_t>(centre[tables.offsets[i]] - *centre); });
      const float per_deviation = 1 / std::sqrt(variance<Team, 1>(centre) + 1);
      for (int disc = 0; disc < kDiscs; ++disc) {
        const int16_t* taught = tables.discs + ptrdiff_t{disc} * kDiscSamples;
        const int product = sum_of_items<Team>(kDiscSamples, [&](int i) { return own[i] * taught[i]; });
        best = std::max(
            best,
            (std::bit_cast<unsigned>(static_cast<float>(std::max(product, 0)) * per_deviation) & ~kDiscBits) |
                disc);
      }
    }
    if (Team::first() == 0) scores[index] = std::bit_cast<float>(best);
  }

  template <class Team, int kStride>
  KEEN_HD float variance(const int16_t* centre) const {
    constexpr int64_t kCount = kDiscSamples / kStride;
    int64_t sum = 0, squares = 0;
    for (int i = Team::first(); i < kCount; i += Team::step()) {
      const int64_t value = centre[tables.offsets[ptrdiff_t{i} * kStride]];
      sum += value, squares += value * value;
    }
    sum = Team::sum(sum), squares = Team::sum(squares);
    return static_cast<float>(kCount * squares - sum * sum) / (kCount * kCount);
  }
};

/// Near the taught pose.
struct AlignKernel {
  static void reference(const AlignJob& job);
  static void simd(const Executor& executor, const AlignJob& job);
  static void cuda(const Executor& executor, const AlignJob& job);
};

/// The steps of the wide search before its discs are matched, and after.
enum class WideStep { review, follow_up };

struct WideKernel {
  static void reference(const AlignJob& job, WideStep step);
  static void simd(const Executor& executor, const AlignJob& job, WideStep step);
  static void cuda(const Executor& executor, const AlignJob& job, WideStep step);
  /// On the host, for a job whose planes show the template itself.
  static std::vector<Pose> twins(const AlignJob& job);
};

/// The rotations by each of so many equal angles, which must be a power of two from 4 on. They take no sine,
/// whose last bit differs between libraries.
inline std::vector<Vec2> rotations(int count) {
  Vec2 step{0, 1};
  for (int parts = 4; parts < count; parts *= 2) step = (step + Vec2{1, 0}).unit();
  std::vector<Vec2> all{{1, 0}};
  while (std::ssize(all) < count) all.push_back(all.back().rotated_by(step));
  return all;
}

}  // namespace keen
