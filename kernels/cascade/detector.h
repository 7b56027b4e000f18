// Finds a cascade's objects in frames. docs/internals/video-methods.md has the method.
#pragma once

#include "common/results.h"
#include "kernels/cascade/classify.h"
#include "kernels/luma/reader.h"
#include "kernels/resample/turned_view.h"

namespace keen {

struct DetectSettings : ScaleSettings, ViewSettings {
  int min_neighbors = 3;
};

class Detector {
 public:
  using Settings = DetectSettings;
  /// What one frame in flight needs.
  struct Context {
    LumaImage luma;
    DeviceArray<> turned, pixels, rejected;
    struct Found {
      size_t turn = 0;
      DeviceArray<> hits;
      const Hits* on_host = nullptr;
    };
    std::vector<Found> found;
  };

  explicit Detector(Cascade cascade) : cascade_(std::move(cascade)) {}

  /// Queues the search, and does not wait. `source` lies where the executor works. The settings, the frame's
  /// size and the device may change only when no frame is in flight.
  void submit(const Executor& executor, const LumaSource& source, const DetectSettings& settings,
              Context& context);
  /// For each frame in order. It may run beside `submit` for later frames.
  std::vector<Detection> collect(const Executor& executor, const DetectSettings& settings, Context& context);

 private:
  /// The search at one turn.
  struct Search {
    TurnedView view;
    ScalePlan plan;
    ShrinkJob shrink;
    ClassifyJob classify;
    DeviceArray<Scale> scales;
    DeviceArray<Tap> taps;
    DeviceArray<TileStart> tiles;
  };

  void prepare(const Executor& executor, const Rect& frame, const DetectSettings& settings);
  void plan(const Executor& executor, const ScaleSettings& settings, Search& search) const;
  void queue_searches(const Executor& executor, Context& context) const;
  std::vector<Rect> windows_of(const Executor& executor, Context::Found& found) const;

  struct Prepared {
    bool done = false;
    gpu::DevicePtr device;
    Rect frame;
    ScaleSettings settings;
    ViewSettings views;
    bool operator==(const Prepared&) const = default;
  };

  Cascade cascade_;
  Prepared prepared_;
  std::vector<Search> searches_;
  size_t frames_ = 0;
  LumaReader reader_;
  ProgramMemory program_memory_[2];
  Program programs_[2];
};

}  // namespace keen
