// An element that passes each frame on untouched and uncopied, and attaches what it found.
//
// A frame's work has two steps. `submit` queues what needs no earlier result. `collect` waits for that, and
// makes the record. On a GPU several frames are in flight: later ones are submitted on the streaming thread
// while the output queue's thread collects and pushes this one.
#pragma once

#include "gst/base/compute.h"
#include "gst/results/kind.h"
#include "kernels/luma/luma.h"

namespace keen {

struct AnalyserSettings : RegionSettings {
  bool post_messages = true;
  int bit_depth = 0;
};

class AnalyserBase : public Compute {
 public:
  static CapsPtr template_caps() { return video_caps(Formats::colour, Memories::host_and_cuda); }

  using Compute::Compute;

  static void describe_analyser(auto& table) {
    table.add("bit-depth", &AnalyserSettings::bit_depth, 0, 16,
              "The bits in use in 16-bit samples, 8 to 16; 0 estimates that from their values");
    table.add("post-messages", &AnalyserSettings::post_messages,
              "Post each frame's record as an element message");
    describe_region_and_backend(table);
  }

 protected:
  struct Frame {
    const Executor& executor;  ///< `wait` never waits for a later frame
    LumaSource luma;           ///< cut to the region, where the executor works
    Rect region;
    GstBuffer* buffer;
  };

  const AnalyserSettings& config() const override = 0;
  /// What a pixel takes on one CPU core, for `backend=auto`.
  virtual double cpu_nanoseconds_per_pixel() const = 0;
  /// If not, the next frame is collected before another is submitted.
  virtual bool may_overlap() { return true; }
  /// May add to a copy of the record that is about to be posted. False keeps it back.
  virtual bool prepare_message(GstStructure* /*message*/) { return true; }

  void stop() override;
  /// From `collect`. It logs only a change.
  void log_depth(int bits);
  /// Adds the size of frame that a record refers to.
  StructurePtr sized(Record record) const;
  /// Sends a record that belongs to no frame downstream, and posts it. Only from the stream's own calls,
  /// or from `collect`.
  void announce(const StructurePtr& record);

 private:
  virtual void submit_slot(const Frame& frame, int slot) = 0;
  virtual Record collect_slot(const Frame& frame, int slot) = 0;

  Workload workload() const final;
  bool begin(Job& job) final;
  void finish(Job& job) final;
  Frame frame_of(const Job& job) const;
  /// `frame` may be null.
  void post(GstBuffer* frame, const GstStructure* record);

  struct Slot {
    gpu::StreamPoolPtr streams;
    gpu::Event submitted;
    SparePlanes spare;
    Plane samples;  ///< the frame's first plane, or what that unpacks to
    DeviceArray<> unpacked;
  };
  /// Every later frame waits for `collect`, so its kernels go ahead of other work.
  gpu::StreamPoolPtr collect_streams_;
  std::array<Slot, kMaxFramesInFlight> slots_;
  int logged_depth_ = 0;
};

/// `Context` is what one frame in flight needs, such as its arrays. It is used again for later frames. The
/// settings, the format and the device change only when no frame is in flight.
template <class Settings, class Context>
class Analyser : public Configured<AnalyserBase, Settings> {
 public:
  using Configured<AnalyserBase, Settings>::Configured;

 protected:
  using Frame = AnalyserBase::Frame;

  /// Must not wait for the GPU, or write to what `collect` uses other than the context.
  virtual void submit(const Frame& frame, Context& context) = 0;
  /// For each frame in order, unless a flush or an error drops it. It must wait for the GPU before it
  /// returns. Boxes in the record are in the whole frame's coordinates.
  virtual Record collect(const Frame& frame, Context& context) = 0;

  void stop() override {
    Configured<AnalyserBase, Settings>::stop();
    contexts_ = {};
  }

 private:
  void submit_slot(const Frame& frame, int slot) final { submit(frame, contexts_[slot]); }
  Record collect_slot(const Frame& frame, int slot) final { return collect(frame, contexts_[slot]); }

  std::array<Context, kMaxFramesInFlight> contexts_;
};

}  // namespace keen
