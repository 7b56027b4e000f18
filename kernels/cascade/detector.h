// Finds a cascade's objects in frames. docs/detection.md has the method.
#pragma once

#include "common/results.h"
#include "kernels/cascade/scan.h"
#include "kernels/luma/reader.h"

namespace keen {

struct DetectSettings : ScaleSettings {
  int min_neighbors = 3;
};

class Detector {
 public:
  using Settings = DetectSettings;
  /// What one frame in flight needs.
  struct Context {
    LumaImage luma;
    DeviceArray<> pixels, rejected, hits;
    const Hits* hits_on_host = nullptr;
  };

  explicit Detector(Cascade cascade) : cascade_(std::move(cascade)) {}

  /// Queues the search, and does not wait. `source` lies where the executor works. The settings, the frame's
  /// size and the device may change only when no frame is in flight.
  void submit(const Executor& executor, const LumaSource& source, const DetectSettings& settings,
              Context& context);
  /// For each frame in order. It may run beside `submit` for later frames.
  std::vector<Detection> collect(const Executor& executor, const DetectSettings& settings, Context& context);

 private:
  void prepare(const Executor& executor, const Rect& frame, const ScaleSettings& settings);
  void search(const Executor& executor, Context& context) const;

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
  DeviceArray<Scale> scales_;
  DeviceArray<Tap> taps_;
  DeviceArray<TileStart> tiles_;
};

}  // namespace keen
