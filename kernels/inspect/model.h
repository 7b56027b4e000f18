// What has been learnt of a product. It is plain data, never changes once made, and is what a recipe stores.
#pragma once

#include "common/results.h"
#include "kernels/inspect/health/sums.h"

namespace keen {

/// Limits and sizes stay within this, so that products of them do not overflow.
inline constexpr int kMaxLimit = 1 << 19;

/// How one channel's residual is pooled, and what each detector may see on good material.
struct Calibration {
  int16_t pooling = kWhole, energy_pooling = kWhole;  ///< from levels to the samples of maps
  std::array<int, kMaps> usual_sizes{};               ///< of each map's samples, in sixteenths
  std::array<int, kDetectors> limits{};               ///< at those sizes; 0 if a detector is not used

  bool operator==(const Calibration&) const = default;
};

struct ChannelModel {
  Whitening whitening;     ///< for a texture
  int16_t trust = kWhole;  ///< in other cells, as against the flat level
  Samples shading;         ///< the mean of each square of the background; one row may stand for all
  Samples picture;         ///< of a good part
  Calibration calibration;

  bool operator==(const ChannelModel&) const = default;
};

/// What the material looks like all over. A prediction from the frame itself cannot show a change in that.
enum Trait {
  kPatternContrast,  ///< the logarithm of the levels' deviation within short runs
  kPatternSkew,      ///< their skewness there
  kSmoothShare,      ///< of the runs, those with far less detail than the residual has on good material
  kBlueTint,         ///< the mean colour differences, over the light
  kRedTint,
  kTraits
};
using Traits = std::array<double, kTraits>;

/// What is measured of a whole frame, in levels.
struct Condition {
  double light = 0;
  double across = 0, down = 0;  ///< the detail: the RMS difference between near pixels; negative if unknown
  double clipped = 0;           ///< the share of pixels that are black or white
  double noise = 0;             ///< the sigma of the residual
  double slip = 0;  ///< the mismatch that a turn or stretch of the lattice would explain, in sigmas
  int width = 0;    ///< of the material, with what a mask hides beside it
  Traits traits{};

  bool operator==(const Condition&) const = default;
};

/// What the supervisor holds frames against. Tolerances are ratios, but for the share that is clipped.
struct Baseline {
  Condition usual;
  double light_tolerance = kLightTolerance, detail_tolerance = kDetailTolerance;
  double noise_tolerance = kMaxNoiseChange, clipped_tolerance = kClippedTolerance;
  Traits trait_tolerances{};  ///< as differences; 0 if a trait is not held

  bool operator==(const Baseline&) const = default;
};

/// More offsets than a plan ever tries.
inline constexpr int kMaxRanked = 256;

/// How material repeats.
struct Pattern {
  Lattice lattice;
  double strength = 0;  ///< the pattern's deviation, in levels
  double misfit = 0;    ///< the share of the picture's variance that does not repeat
  /// On rough material, a row for each offset to another cell: x and y in quarters of a pixel, and its cost.
  /// Many match about as well, but leave other grain, so limits hold only while the same ones are chosen.
  Samples ranking;

  bool is_rough() const { return misfit > kRoughMisfit; }
  bool operator==(const Pattern&) const = default;
};

struct Model {
  Method method = Method::pitch;
  int taught_frames = 0;      ///< 0 if it comes from the frame being judged
  int width = 0, height = 0;  ///< that frames must have; 0 for any
  int depth = 8;

  Pattern pattern;
  Samples column_gains;                 ///< one row, or none: each gain less one
  Samples column_weights, row_weights;  ///< one row each, or none
  Samples weights;                      ///< of a template's pixels
  double edge_tolerance = 0;            ///< in pixels; if negative, each frame's own edges set it
  double max_strain = kMaxStrain;       ///< of a template
  NoiseRange noise_range{static_cast<int>(256 / kMaxNoiseChange), static_cast<int>(256 * kMaxNoiseChange)};
  std::vector<ChannelModel> channels;  ///< luma, and perhaps the two colour differences
  Baseline baseline;

  int channel_count() const { return static_cast<int>(channels.size()); }
  /// Whether the residual is the material's own grain, more than the camera's noise.
  bool is_rough() const {
    return method == Method::texture ? channels[0].whitening.rim_gain < kRoughTexture * kWhole
                                     : pattern.is_rough();
  }
  bool operator==(const Model&) const = default;
};

}  // namespace keen
