// Chooses where each frame is worked on.
#pragma once

#include <atomic>
#include <functional>
#include <optional>

#include "common/executor.h"
#include "gst/base/element.h"

namespace keen {

enum class Backend { automatic, cpu, cuda, reference };

struct BackendSettings {
  Backend backend = Backend::automatic;
  int cuda_device_id = -1;
  int threads = 0;
};

/// One frame's work, as far as it bears on the choice.
struct Workload {
  double bytes = 0;
  double cpu_nanoseconds_per_byte = 0;  ///< on one core
  int bus_crossings = 1;                ///< if a frame from the host were worked on by the GPU
  bool needs_staging = false;
  gpu::DevicePtr device;  ///< where the frame lies or must end up; null for the host
};

/// The estimate behind `auto`, for a frame on the host. docs/internals/performance.md has its figures.
bool gpu_is_faster(const Workload& work, int threads);

/// Opens GPUs for all elements. Tests put a model of a GPU here.
std::function<gpu::DevicePtr(int)>& device_opener();

class BackendChooser {
 public:
  explicit BackendChooser(const Element& element) : element_(element) {}

  /// Starts the counts of traffic again.
  void start();
  /// Throws if `cuda` is asked for and cannot be had.
  Executor choose(const BackendSettings& settings, const Workload& work);
  /// Waits for the GPU, and lets go of it.
  void stop();

  const char* active() const { return active_; }
  std::shared_ptr<const gpu::Traffic> traffic() const;

 private:
  struct Choice {
    gpu::DevicePtr device;
    const char* reason;
  };
  Choice device_for(const BackendSettings& settings, const Workload& work);

  const Element& element_;
  std::optional<Executor> cpu_;
  int cpu_threads_ = 0;
  gpu::StreamPoolPtr streams_;
  bool has_no_gpu_ = false;
  mutable std::mutex traffic_mutex_;
  std::shared_ptr<gpu::Traffic> traffic_ = std::make_shared<gpu::Traffic>();
  std::atomic<const char*> active_{"none"};
  std::pair<const char*, const char*> logged_;  ///< the executor's name, and the reason
};

}  // namespace keen
