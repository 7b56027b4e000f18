// One iteration of anisotropic diffusion, in four stages. docs/internals/filter-methods.md has the
// mathematics.
#pragma once

#include <atomic>

#include "common/device_array.h"

namespace keen {

enum class DiffusionMode { eed, ced, hybrid };
enum DiffusionStage { kSmoothing, kStructure, kTensor, kUpdate };

inline constexpr double kMaxDiffusionSigma = 6;
/// The operator's eigenvalues lie between -12 and 0.
inline constexpr double kMaxTimeStep = 1.0 / 6;
/// Weickert's constant, with which the flux is greatest where the gradient is K.
inline constexpr float kEdgeConstant = 3.31488F;
/// The diffusivity across coherent structure.
inline constexpr float kAlpha = 0.001F;
/// Switches between rules are ramps, this share of their threshold wide, so that rounding cannot flip one.
inline constexpr float kRampWidth = 0.1F;
/// Eigenvalues nearer than this share count as partly repeated, and their diffusivities are evened out.
inline constexpr float kRepeatedWithin = 0.01F;

/// A Gaussian, cut at two sigmas. The weights start at its centre.
struct GaussianTaps {
  int radius = 0;
  float weights[2 * static_cast<int>(kMaxDiffusionSigma) + 1] = {};
};
GaussianTaps gaussian_taps(double sigma);

/// Gradients are in units of K throughout, so that floats hold data of any scale.
struct DiffusionRule {
  DiffusionMode mode = DiffusionMode::hybrid;
  GaussianTaps sigma, rho;
  float inverse_contrast = 1;  ///< 1 / K
  float noise = 1;             ///< the spread of eigenvalues that noise can give; the root of C too
  float time_step = 0.125F;

  /// How far an iteration looks.
  int halo() const { return sigma.radius + rho.radius + 2; }
};

struct VolumeSize {
  int width = 0, height = 0, depth = 0;
  KEEN_HD size_t area() const { return static_cast<size_t>(width) * height; }
  KEEN_HD size_t voxels() const { return area() * depth; }
};

/// Where an index outside a volume lies in it, once it is mirrored about its faces.
struct Mirrored {
  int index;
  float sign = 1;  ///< -1 in a mirror image

  KEEN_HD Mirrored(int outside, int size) : index(outside) {
    for (; index < 0 || index >= size; sign = -sign) index = index < 0 ? -1 - index : 2 * size - 1 - index;
  }
};

/// A run of stages. A tensor field is six volumes in a row: xx, yy, zz, xy, xz, yz.
struct PassJob {
  DiffusionStage first = kSmoothing, last = kUpdate;
  DiffusionRule rule;
  VolumeSize extent;
  const float* image = nullptr;
  const float* in = nullptr;  ///< what the stage before `first` made
  float* out = nullptr;
  DeviceArray<float>* spare = nullptr;         ///< for tiles that a GPU's shared memory cannot hold
  const std::atomic<bool>* stopped = nullptr;  ///< once set, the host may leave `out` unfinished
};

struct PassKernel {
  /// Takes whole iterations only.
  static void reference(const PassJob& job);
  static void simd(const Executor& executor, const PassJob& job);
  static void cuda(const Executor& executor, const PassJob& job);
};

}  // namespace keen
