// Runs the kernels of one frame in turn, and owns the memory between them.
#pragma once

#include "kernels/inspect/plan.h"

namespace keen {

class InspectionChain {
 public:
  /// Reads a frame's luma. The plane lies where the executor works, until the next call.
  const Plane& read_levels(const Executor& executor, const LumaSource& source, int depth);
  /// The OR of all samples that were read, if they have over 8 bits. It waits for the GPU.
  uint32_t sample_bits(const Executor& executor) const;

  /// The next `judge` has another plan.
  void forget_plan() { compare_.plans = nullptr; }
  /// Judges the levels last read. `job` holds the limits; its planes and memory are filled in here.
  const Findings& judge(const Executor& executor, const Plan& plan, GroupJob job, bool with_heat);

  /// A host copy of part of the levels.
  Image download_levels(const Executor& executor, const Rect& area) const;
  /// A grey picture of a defect and its surroundings.
  std::shared_ptr<const Image> download_crop(const Executor& executor, const Rect& box) const;
  std::vector<uint8_t> download_heat(const Executor& executor) const;

 private:
  void install(const Executor& executor, const Plan& plan);

  Plane levels_;
  FrameSummary* summary_ = nullptr;
  CompareJob compare_;
  CellPeaks* peaks_ = nullptr;
  uint8_t* heat_ = nullptr;
  gpu::DevicePtr installed_on_;
  DeviceArray<> level_memory_, quad_memory_, heat_memory_;
  DeviceArray<FrameSummary> summary_memory_;
  DeviceArray<TilePlan> plan_memory_;
  DeviceArray<int16_t> tile_mask_memory_, excess_memory_, cell_memory_;
  DeviceArray<TileSums> sum_memory_;
  DeviceArray<CellPeaks> peak_memory_;
  GroupScratch group_memory_;
  Findings findings_;
};

}  // namespace keen
