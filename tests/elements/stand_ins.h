// Elements whose only kernel is a copy, so that the base classes can be tested on the model of a GPU too.
#pragma once

#include "gst/base/analyser.h"
#include "gst/base/filter.h"
#include "gst/base/look_ahead_filter.h"
#include "tests/elements/backends.h"
#include "tests/support/model_gpu.h"

namespace keen::test {

class CopyFilter final : public Configured<Filter, RegionSettings> {
 public:
  static constexpr ElementInfo kInfo{"testcopy", "TestCopy", "Copy", "Filter", "Copies"};
  static void describe(PropertyTable<CopyFilter>& table) { describe_region_and_backend(table); }
  using Configured::Configured;

 private:
  double cpu_nanoseconds_per_byte() const override { return 0; }
  void filter(const PlaneJob& job) override { job.executor.copy(job.source, job.target); }
};

/// Gives GRAY8 frames in batches of two, once one more has come.
class DelayFilter final : public Configured<LookAheadFilter, BackendSettings> {
 public:
  static constexpr ElementInfo kInfo{"testdelay", "TestDelay", "Delay", "Filter", "Delays"};
  static CapsPtr template_caps() { return video_caps(Formats::grey, Memories::host_and_cuda); }
  static void describe(PropertyTable<DelayFilter>& table) { describe_backend(table); }
  using Configured::Configured;

 private:
  Workload workload() const override { return {.bytes = 1}; }
  void set_format(GstCaps* /*caps*/) override { set_look_ahead({2, 1, 1e6}); }
  void store(const Executor& storage, const Planes& planes, GstBuffer* /*frame*/,
             GstBuffer* /*description*/) override {
    storage.copy(planes[0], ring_[stored_++ % ring_.size()].plane_like(storage, planes[0]));
  }
  void make_batch(const Executor& /*storage*/, int /*count*/) override {}
  void write_frame(const Executor& storage, int /*index*/, const Planes& planes) override {
    storage.copy(ring_[written_++ % ring_.size()].plane_like(storage, planes[0]), planes[0]);
  }
  void forget() override { stored_ = written_ = 0; }

  std::array<DeviceArray<>, 3> ring_;
  size_t stored_ = 0, written_ = 0;
};

struct PeekContext {
  DeviceArray<> pixel;
  const uint8_t* on_host = nullptr;
};

/// Records each frame's first byte.
class PeekAnalyser final : public Analyser<AnalyserSettings, PeekContext> {
 public:
  static constexpr ElementInfo kInfo{"testpeek", "TestPeek", "Peek", "Filter", "Reads a pixel"};
  static void describe(PropertyTable<PeekAnalyser>& table) { describe_analyser(table); }
  using Analyser::Analyser;

  /// Called at the start of each step, with the frame. A test may block or throw in them.
  static inline std::function<void(GstBuffer*)> on_submit, on_collect;

 private:
  double cpu_nanoseconds_per_pixel() const override { return 0; }
  void submit(const Frame& frame, PeekContext& context) override {
    if (on_submit) on_submit(frame.buffer);
    const Plane first = frame.luma.plane.crop({0, 0, 1, 1});
    frame.executor.copy(first, context.pixel.plane_like(frame.executor, first));
    context.on_host = context.pixel.download(frame.executor, 1).data();
  }
  Record collect(const Frame& frame, PeekContext& context) override {
    if (on_collect) on_collect(frame.buffer);
    frame.executor.wait();
    return Record("testpeek").set("first", int{*context.on_host});
  }
};

/// A test on the model, and one on a real GPU, which is skipped where there is none.
class ModelAndCuda : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    start_gstreamer();
    ASSERT_TRUE(register_element<CopyFilter>(nullptr) && register_element<DelayFilter>(nullptr) &&
                register_element<PeekAnalyser>(nullptr));
    if (GetParam() == "model") {
      device_opener() = [device = model](int) { return device; };
    } else if (!missing_gpu().empty()) {
      GTEST_SKIP() << missing_gpu();
    }
  }
  void TearDown() override {
    device_opener() = gpu::open_device;
    PeekAnalyser::on_submit = PeekAnalyser::on_collect = nullptr;
  }

  std::shared_ptr<ModelGpu> model = std::make_shared<ModelGpu>();
};

}  // namespace keen::test
