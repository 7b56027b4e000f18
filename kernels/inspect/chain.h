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
  /// Leaves the residual in the bank's first maps.
  void predict(const Executor& executor, const Picture& picture, const Scene& scene);
  /// Derives the other maps, and measures the frame.
  void measure(const Executor& executor);
  /// `job` holds the limits; its planes and memory are filled in here. It waits for the GPU.
  const Findings& judge(const Executor& executor, GroupJob job);

  const Bank& bank() const { return bank_; }
  const Sites& sites() const { return sites_; }
  /// Where the executor works.
  const FrameSummary& summary() const { return *summary_.data(); }
  Condition condition(const FrameSummary& summary) const;
  /// 128 for a cell at the threshold.
  std::vector<uint8_t> download_heat(const Executor& executor, int threshold) const;

 private:
  Scene scene_;
  gpu::DevicePtr installed_on_, gains_on_;
  std::shared_ptr<const Model> gains_of_;
  WorkPlane gains_;
  Predictor predictor_;
  Bank bank_;
  Sites sites_;
  Tones tones_;
  DeviceArray<FrameSummary> summary_;
  DeviceArray<int> keys_;
  GroupScratch group_memory_;
  Findings findings_;
};

}  // namespace keen
