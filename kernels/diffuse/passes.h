// Iterates on a volume that lies where the executor works, with the stages split into passes.
#pragma once

#include "kernels/diffuse/diffuse.h"

namespace keen {

/// docs/internals/filter-methods.md says which stages share a pass in each.
enum class Passes { fastest, one, two, three, four, two_prime, three_prime };

class PassRunner {
 public:
  /// The working memory for a voxel.
  static size_t bytes_per_voxel(const Executor& executor, Passes passes, const DiffusionRule& rule);

  /// Returns where to put the volume.
  float* prepare(const Executor& executor, const VolumeSize& extent, Passes passes,
                 const DiffusionRule& rule);
  /// Returns where the result lies. On a GPU the work is only queued.
  const float* iterate(const Executor& executor, const std::atomic<bool>* stopped = nullptr);
  /// What it has taken from a GPU.
  size_t gpu_bytes() const { return gpu_bytes_; }

 private:
  std::vector<PassJob> jobs_;
  float *image_ = nullptr, *next_ = nullptr;
  size_t gpu_bytes_ = 0;
  DeviceArray<float> memory_, spare_;
};

}  // namespace keen
