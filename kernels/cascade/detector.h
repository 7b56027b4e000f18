// Finds a cascade's objects in frames. docs/detection.md has the method.
#pragma once

#include "common/gpu/host_bytes.h"
#include "common/results.h"
#include "kernels/cascade/scan.h"
#include "kernels/luma/depth.h"

namespace keen {

struct DetectSettings : ScaleSettings {
  int min_neighbors = 3;
};

class Detector {
 public:
  explicit Detector(Cascade cascade) : cascade_(std::move(cascade)) {}

  /// `source` lies where the executor works.
  std::vector<Detection> detect(const Executor& executor, const LumaSource& source,
                                const DetectSettings& settings);

 private:
  void prepare(const Executor& executor, const Rect& frame, const ScaleSettings& settings);
  std::vector<Hit> collect_hits(const Executor& executor);

  /// The start of Hits. It fills a page, and is enough for most frames.
  struct FirstHits {
    unsigned count;
    Hit items[340];
  };

  struct Prepared {
    bool done = false;
    gpu::DevicePtr device;
    Rect frame;
    ScaleSettings settings;
    bool operator==(const Prepared&) const = default;
  };

  Cascade cascade_;
  Prepared prepared_;
  ScalePlan plan_;
  ShrinkJob shrink_;
  ScanJob scan_;
  LumaReader reader_;
  ProgramMemory programs_[2];
  Scratch levels_, scales_, taps_, tiles_, pixels_, hopeless_, hits_;
  gpu::HostBytes first_hits_{sizeof(FirstHits)};
};

}  // namespace keen
