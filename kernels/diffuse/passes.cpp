#include "kernels/diffuse/passes.h"

namespace keen {
namespace {

/// The last stage of each pass.
std::vector<DiffusionStage> ends_of(const Executor& executor, Passes passes, const DiffusionRule& rule) {
  if (!executor.on_gpu() && executor.simd == SimdLevel::none) passes = Passes::one;
  // Wide halos waste most of a GPU's tile, unless smoothing has a pass of its own.
  if (passes == Passes::fastest)
    passes = executor.on_gpu() && rule.halo() > 5 ? Passes::three_prime : Passes::one;
  switch (passes) {
    case Passes::two:
      return {kStructure, kUpdate};
    case Passes::two_prime:
      return {kTensor, kUpdate};
    case Passes::three:
      return {kStructure, kTensor, kUpdate};
    case Passes::three_prime:
      return {kSmoothing, kTensor, kUpdate};
    case Passes::four:
      return {kSmoothing, kStructure, kTensor, kUpdate};
    default:
      return {kUpdate};
  }
}

/// The image and the next; and between passes, the six components of a tensor.
size_t volumes_for(const std::vector<DiffusionStage>& ends) { return ends.size() > 1 ? 8 : 2; }

}  // namespace

size_t PassRunner::bytes_per_voxel(const Executor& executor, Passes passes, const DiffusionRule& rule) {
  if (!executor.on_gpu() && executor.simd == SimdLevel::none) return 8 + 12 * sizeof(double);
  return volumes_for(ends_of(executor, passes, rule)) * sizeof(float);
}

float* PassRunner::prepare(const Executor& executor, const VolumeSize& extent, Passes passes,
                           const DiffusionRule& rule) {
  const std::vector<DiffusionStage> ends = ends_of(executor, passes, rule);
  const size_t floats = volumes_for(ends) * extent.voxels();
  image_ = memory_.resize(executor, floats);
  next_ = image_ + extent.voxels();
  if (executor.on_gpu()) gpu_bytes_ = std::max(gpu_bytes_, floats * sizeof(float));
  jobs_.clear();
  for (const DiffusionStage last : ends) {
    const auto first = jobs_.empty() ? kSmoothing : static_cast<DiffusionStage>(jobs_.back().last + 1);
    jobs_.push_back(
        {.first = first, .last = last, .rule = rule, .extent = extent, .out = next_ + extent.voxels()});
  }
  return image_;
}

const float* PassRunner::iterate(const Executor& executor, const std::atomic<bool>* stopped) {
  const float* made = nullptr;
  for (PassJob job : jobs_) {
    job.image = image_;
    job.in = made;
    job.spare = &spare_;
    job.stopped = stopped;
    // Smoothing borrows the next image's memory, and a pass of the diffusion tensor alone works in place.
    if (job.last == kSmoothing || job.last == kUpdate) job.out = next_;
    dispatch<PassKernel>(executor, job);
    made = job.out;
  }
  std::swap(image_, next_);
  return image_;
}

}  // namespace keen
