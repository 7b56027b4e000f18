// Diffuses a volume that is held as slices, in as little working memory as it is given.
#pragma once

#include <functional>

#include "kernels/diffuse/passes.h"

namespace keen {

struct DiffuseSettings {
  DiffusionMode mode = DiffusionMode::eed;
  double sigma = 0.9, rho = 0.5;
  double time_step = 0.125;
  Passes passes = Passes::fastest;
  int max_memory = 0;  ///< in MiB; 0 is most of what is free
};

inline constexpr int kMaxMeasuredIterations = 40;

/// The settings that can be measured on the data. Gradients are in the data's units per voxel.
struct DiffusionStrength {
  double contrast = 0;  ///< K
  double noise = 0;     ///< the root of the spread of eigenvalues above which there is structure
  int iterations = -1;

  bool operator==(const DiffusionStrength&) const = default;
};

/// Never changed once it is filled, so that volumes can share it.
using Slice = std::shared_ptr<DeviceArray<float>>;

/// Its slices lie all on the host, or all on the GPU that diffuses them.
struct Volume {
  int width = 0, height = 0;
  std::vector<Slice> slices;
  float peak = 0;  ///< no value has a greater magnitude

  VolumeSize extent() const { return {width, height, static_cast<int>(slices.size())}; }
};

struct MeasuredStrength : DiffusionStrength {
  bool saw_edges = false;
};

/// Measures the quieter places of a volume on the host. The contrast is 0 if all are flat.
MeasuredStrength measure_strength(const Volume& volume, const DiffuseSettings& settings);

DiffusionRule rule_of(const DiffuseSettings& settings, const DiffusionStrength& strength);

/// Throws if the time step is unstable.
void check_settings(const DiffuseSettings& settings);

class Diffuser {
 public:
  struct Monitor {
    const std::atomic<bool>* stopped = nullptr;
    std::function<void(double)> progress;  ///< from 0 to 1
  };

  /// Room for a slice, where that executor works.
  Slice new_slice(const Executor& executor, size_t area);

  /// How many slices of that size are worked on at a time. Throws if too few fit.
  int capacity(const Executor& executor, const VolumeSize& extent, const DiffuseSettings& settings) const;

  /// Replaces the slices; the result does not depend on the capacity. False, with the slices in no known
  /// state, if it was stopped.
  bool run(const Executor& executor, Volume& volume, const DiffuseSettings& settings,
           const DiffusionStrength& strength, const Monitor& monitor);

 private:
  PassRunner runner_;
  std::vector<Slice> gpu_slices_;  ///< reused, because allocating stalls a GPU
};

}  // namespace keen
