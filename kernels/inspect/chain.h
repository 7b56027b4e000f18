// Runs the kernels of one frame in turn, and owns the memory between them. No result depends on an earlier
// frame.
#pragma once

#include "kernels/inspect/group/group.h"
#include "kernels/inspect/predict/predictor.h"

namespace keen {

class InspectionChain {
 public:
  /// Evens out the gains of the columns, in place. Once for each picture, before the rest.
  void normalise(const Executor& executor, const Picture& picture, const std::shared_ptr<const Model>& model);
  /// Prepares for the calls that follow. If that takes new tables, it waits for the GPU.
  void install(const Executor& executor, const Scene& scene);

  // Each of these three goes further than the one before.

  /// Leaves the residual in the bank's first maps.
  void predict(const Executor& executor, const Picture& picture);
  /// Derives the other maps, and measures the frame. Given a contrast, it runs the detectors too.
  void measure(const Executor& executor, const Picture& picture, std::optional<int> min_contrast = {});
  void judge(const Executor& executor, const Picture& picture, const GroupLimits& limits);
  /// Of the last `judge`. It waits for the GPU.
  const Findings& findings(const Executor& executor);

  const DetectorBank& bank() const { return bank_; }
  const SampledRuns& runs() const { return runs_; }
  /// Where the executor works.
  const FrameSummary& summary() const { return *summary_.data(); }
  Condition condition(const FrameSummary& summary) const;
  /// 128 for a cell at the threshold.
  std::vector<uint8_t> download_heat(const Executor& executor, int threshold) const;

 private:
  void add_prediction(Sweep& sweep, const Picture& picture);

  Scene scene_;
  gpu::DevicePtr installed_on_, gains_on_;
  std::shared_ptr<const Model> gains_of_;
  WorkPlane gains_;
  Predictor predictor_;
  DetectorBank bank_;
  SampledRuns runs_;
  DeviceArray<FrameSummary> summary_;
  DeviceArray<int> keys_;
  GroupScratch group_memory_;
  Findings findings_;
  std::optional<GroupLimits> awaited_;  ///< while the findings are on the GPU
};

}  // namespace keen
