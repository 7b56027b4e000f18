// Diffuses a volume that the host holds as slices, in as little working memory as it is given.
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

inline constexpr int kMostMeasuredIterations = 40;

/// How hard to diffuse: what can be measured on the data. Gradients are in its units a voxel.
struct Dose {
  double contrast = 0;  ///< K
  double noise = 0;     ///< the root of the spread of eigenvalues above which there is structure
  int iterations = -1;
};

using Slice = std::shared_ptr<const std::vector<float>>;

struct Volume {
  int width = 0, height = 0;
  std::vector<Slice> slices;

  VolumeSize extent() const { return {width, height, static_cast<int>(slices.size())}; }
};

struct MeasuredDose : Dose {
  bool saw_edges = false;
};

/// From the quieter of the places that are not flat. The contrast is 0 if it sees none.
MeasuredDose measure_dose(const Volume& volume, const DiffuseSettings& settings);

DiffusionRule rule_of(const DiffuseSettings& settings, const Dose& dose);

/// Throws if the time step is unstable.
void check_settings(const DiffuseSettings& settings);

class Diffuser {
 public:
  struct Watch {
    const std::atomic<bool>* stopped = nullptr;
    std::function<void(double)> progress;  ///< from 0 to 1
  };

  /// How many slices of that size are worked on at a time. Throws if too few fit.
  int capacity(const Executor& executor, const VolumeSize& extent, const DiffuseSettings& settings) const;

  /// Replaces the slices; the result does not depend on the capacity. False, with the slices in no known
  /// state, if it was stopped.
  bool run(const Executor& executor, Volume& volume, const DiffuseSettings& settings, const Dose& dose,
           const Watch& watch);

 private:
  PassRunner runner_;
};

}  // namespace keen
