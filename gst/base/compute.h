// What filters and analysers share: the choice of back end, the input pool, frames in flight, and statistics.
#pragma once

#include <chrono>

#include "common/roi.h"
#include "gst/base/backend.h"
#include "gst/base/output_queue.h"
#include "gst/base/transform.h"
#include "gst/memory/frame_access.h"
#include "gst/memory/gst_cuda.h"
#include "gst/memory/stager.h"

namespace keen {

struct RegionSettings : BackendSettings, Roi {};

class Compute : public Transform {
 public:
  explicit Compute(GstElement* element);

  static void describe_backend(auto& table) {
    table.add("backend", &BackendSettings::backend,
              enum_type("KeenBackend", {{"auto", "The GPU or the CPU, whichever is estimated to be faster"},
                                        {"cpu", "SIMD code on the CPU's threads"},
                                        {"cuda", "An NVIDIA GPU; it is an error if there is none"},
                                        {"reference", "Plain, slow code, for checking the others"}}),
              "Where the work runs");
    table.add_read_only("active-backend", &Compute::active_backend,
                        "Where the latest frame ran: cpu, cuda, reference or none");
    table.add("cuda-device-id", &BackendSettings::cuda_device_id, -1, 1023,
              "The GPU; -1 is the one that holds the frame, or else the first");
    table.add("threads", &BackendSettings::threads, 0, 1024, "The most CPU threads; 0 is all");
    table.add_read_only("stats", &Compute::stats, "Frames, processing time and bytes copied since the start");
  }

  static void describe_region_and_backend(auto& table) {
    table.add("roi-x", &RegionSettings::roi_x, 0, kMaxSide, "The left edge of the region worked on");
    table.add("roi-y", &RegionSettings::roi_y, 0, kMaxSide, "The top edge of the region");
    table.add("roi-width", &RegionSettings::roi_width, 0, kMaxSide,
              "The width of the region; 0 reaches the frame's edge");
    table.add("roi-height", &RegionSettings::roi_height, 0, kMaxSide,
              "The height of the region; 0 reaches the frame's edge");
    describe_backend(table);
  }

  std::string active_backend() const { return chooser_.active(); }
  StructurePtr stats() const;

 protected:
  /// A frame on its way through.
  struct Job {
    BufferPtr frame;
    BufferPtr staged;  ///< a copy in keen memory, if the work cannot use the frame's own
    Executor executor;
    int slot = 0;  ///< in the ring of frames in flight
    std::optional<FrameAccess> input;

    GstBuffer* pixels() const { return staged ? staged.get() : frame.get(); }
  };

  /// Adds the time for which it lives to `processing-time`.
  class Stopwatch {
   public:
    explicit Stopwatch(Compute& element) : total_(element.nanoseconds_) {}
    ~Stopwatch() { total_ += std::chrono::nanoseconds(std::chrono::steady_clock::now() - start_).count(); }

   private:
    std::atomic<uint64_t>& total_;
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  };

  /// The settings of the frames in flight. `Configured` supplies this and the next two.
  virtual const BackendSettings& config() const = 0;
  virtual void update_config() = 0;
  /// From any thread.
  virtual BackendSettings latest_backend_settings() const = 0;

  /// One frame's work, for `backend=auto`.
  virtual Workload workload() const = 0;
  /// Up to `kMaxFramesInFlight`.
  virtual int frames_in_flight(const VideoFormat& /*format*/) const { return kFramesInFlight; }
  /// Where a frame's pixels are read, given where the work runs.
  virtual Executor input_executor(const Executor& worker) { return worker; }
  /// On the streaming thread. True if the rest would wait for the GPU, and so belongs on the output queue.
  /// It may replace the job's frame, or take it.
  virtual bool begin(Job& job) = 0;
  /// For each frame in order, just before it is pushed.
  virtual void finish(Job& /*job*/) {}
  /// Sees each serialised event, once all frames before it have left the output queue.
  virtual void in_stream(GstEvent* /*event*/) {}

  void start() override;
  void stop() override;
  void set_caps(GstCaps* in, GstCaps* out) override;
  void set_flushing(bool flushing) override;
  BufferPtr process(BufferPtr frame) override;
  bool on_query(GstQuery* query) override;
  void propose_allocation(GstQuery* query) override;
  CapsPtr caps_across(GstCaps* caps) override;

  const VideoFormat& format() const { return format_; }
  SharedCudaContext& cuda_context() { return cuda_context_; }
  Executor choose_executor(const BackendSettings& settings, const Workload& work) {
    return chooser_.choose(settings, work);
  }
  void drain_output() { output_.drain(); }
  void count_frame() { ++frames_; }

 private:
  void on_event(GstEvent* event) final;
  void on_context(GstContext* context) final;

  bool start_job(Job& job);
  void stage(Job& job, BufferPtr handed_over);
  BufferPtr complete(std::unique_ptr<Job> job);
  void hand_over(GstBuffer* frame, BufferPtr staged);
  BufferPtr take_handed_over(GstBuffer* frame);

  VideoFormat format_;
  BackendChooser chooser_{*this};
  gpu::DevicePtr last_device_;
  SharedCudaContext cuda_context_;
  Stager stager_;
  /// The staged copy that the element before made of the frame that it is pushing.
  std::mutex handover_mutex_;
  std::pair<const GstBuffer*, BufferPtr> handover_;
  bool warned_of_pageable_ = false;
  std::atomic<uint64_t> frames_{0}, nanoseconds_{0};
  OutputQueue<Job> output_;
};

/// Gives a filter or an analyser its settings, and changes them only between frames.
template <class Base, class Settings>
class Configured : public WithSettings<Base, Settings> {
 public:
  using WithSettings<Base, Settings>::WithSettings;

 protected:
  /// Checks new settings and prepares for them. It may throw. No frame is in flight, and `config` still
  /// gives the old ones, or at the start the defaults.
  virtual void configure(const Settings& /*settings*/) {}

  /// Those that the next frame is to have. A new pointer means new settings.
  virtual std::shared_ptr<const Settings> wanted_settings() const { return this->settings(); }

  const Settings& config() const final { return *config_; }

  void stop() override {
    Base::stop();
    config_ = std::make_shared<Settings>();
  }

  void update_config() final {
    std::shared_ptr<const Settings> latest = wanted_settings();
    if (latest == config_) return;
    this->drain_output();
    configure(*latest);
    config_ = std::move(latest);
  }

 private:
  BackendSettings latest_backend_settings() const final { return *this->settings(); }

  std::shared_ptr<const Settings> config_ = std::make_shared<Settings>();
};

}  // namespace keen
