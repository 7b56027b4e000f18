// The ring of frames in flight: what overlaps, what keeps its order, and what drains it.
#include <future>
#include <semaphore>

#include "tests/elements/stand_ins.h"

namespace keen::test {
namespace {

using Lines = std::vector<std::string>;

/// Feeds `testpeek` from its own pool, with no queue between, and notes all that comes out.
class Overlap : public ModelAndCuda {
 protected:
  void SetUp() override {
    ModelAndCuda::SetUp();
    if (IsSkipped()) return;
    pipeline.emplace(
        "testpeek name=a backend=cuda ! fakesink name=out sync=false async=false enable-last-sample=false");
    pad_.reset(GST_PAD(gst_object_ref_sink(gst_pad_new("src", GST_PAD_SRC))));
    gst_pad_link_full(pad_.get(), GST_BASE_TRANSFORM_SINK_PAD((*pipeline)["a"]), GST_PAD_LINK_CHECK_NOTHING);
    gst_pad_add_probe(GST_BASE_TRANSFORM_SRC_PAD((*pipeline)["a"]), GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, note,
                      this, nullptr);
    gst_pad_set_active(pad_.get(), TRUE);
    pipeline->set_state(GST_STATE_PLAYING);
    send(gst_event_new_stream_start("test"));
    set_width(16);
    start_segment();
    take_output();
  }
  void TearDown() override {
    pipeline.reset();
    pool_.replace(nullptr);
    ModelAndCuda::TearDown();
  }

  bool send(GstEvent* event) { return gst_pad_push_event(pad_.get(), event); }
  void start_segment() {
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    send(gst_event_new_segment(&segment));
  }
  void set_width(int width) {
    const CapsPtr caps(gst_caps_from_string(
        text_of("video/x-raw,format=GRAY8,height=8,framerate=0/1,width=", width).c_str()));
    send(gst_event_new_caps(caps.get()));
    pool_.replace(started_pool(new_keen_pool(), VideoFormat::of(caps.get()), 0));
  }
  /// Its pixels and its offset are its number.
  GstFlowReturn push(int number) {
    BufferPtr frame = pool_.acquire();
    gst_buffer_memset(frame.get(), 0, static_cast<guint8>(number), gst_buffer_get_size(frame.get()));
    frame->offset = number;
    return gst_pad_push(pad_.get(), frame.release());
  }
  /// Waits for so many frames and events.
  Lines take_output(size_t count = 0) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, std::chrono::seconds(60), [&] { return output_.size() >= count; });
    return std::exchange(output_, {});
  }
  /// Each `collect` then waits for its turn from `gate`.
  void hold_collects() {
    PeekAnalyser::on_collect = [this](GstBuffer*) { gate.acquire(); };
  }

  std::optional<Pipeline> pipeline;
  std::counting_semaphore<> gate{0};

 private:
  static GstPadProbeReturn note(GstPad* /*pad*/, GstPadProbeInfo* info, gpointer data) {
    auto& self = *static_cast<Overlap*>(data);
    int first = -1;
    if (GST_IS_BUFFER(info->data))
      gst_structure_get_int(records_of(GST_BUFFER(info->data)).at(0).record, "first", &first);
    const std::lock_guard lock(self.mutex_);
    self.output_.push_back(first >= 0 ? text_of(first) : GST_EVENT_TYPE_NAME(info->data));
    self.changed_.notify_all();
    return GST_PAD_PROBE_OK;
  }

  ObjectPtr<GstPad> pad_;
  OwnPool pool_;
  std::mutex mutex_;
  std::condition_variable changed_;
  Lines output_;
};
INSTANTIATE_TEST_SUITE_P(, Overlap, testing::Values("model", "cuda"),
                         [](const auto& gpu) { return gpu.param; });

TEST_P(Overlap, AWholeRingIsSubmittedBeforeTheFirstResultAndEachFrameLeavesAlone) {
  std::counting_semaphore<> submitted{0};
  PeekAnalyser::on_submit = [&](GstBuffer*) { submitted.release(); };
  hold_collects();
  auto pushing = std::async(std::launch::async, [&] {
    for (int number = 0; number < 10; ++number) EXPECT_EQ(push(number), GST_FLOW_OK);
  });
  for (int i = 0; i < kFramesInFlight; ++i) submitted.acquire();
  EXPECT_FALSE(submitted.try_acquire_for(std::chrono::milliseconds(50)));
  EXPECT_EQ(take_output(), Lines{});
  for (int number = 0; number < 10; ++number) {
    gate.release();
    EXPECT_EQ(take_output(1), Lines{text_of(number)});
  }
}

TEST_P(Overlap, EventsCapsSettingsAndTheEndKeepTheirPlace) {
  PeekAnalyser::on_collect = [](GstBuffer*) { g_usleep(2000); };
  for (const int number : {1, 2, 3}) push(number);
  send(gst_event_new_gap(0, 1));
  for (const int number : {4, 5}) push(number);
  set_width(64);
  for (const int number : {6, 7}) push(number);
  pipeline->set("a", "backend", "cpu");
  push(8);
  pipeline->set("a", "backend", "cuda");
  for (const int number : {9, 10}) push(number);
  send(gst_event_new_eos());
  EXPECT_EQ(take_output(), (Lines{"1", "2", "3", "gap", "4", "5", "caps", "6", "7", "8", "9", "10", "eos"}));
}

TEST_P(Overlap, AFlushDropsTheFramesInFlightAndLaterOnesAreRight) {
  hold_collects();
  for (const int number : {1, 2, 3}) push(number);
  send(gst_event_new_flush_start());
  gate.release(100);
  send(gst_event_new_flush_stop(TRUE));
  start_segment();
  for (const int number : {4, 5, 6, 7, 8}) EXPECT_EQ(push(number), GST_FLOW_OK);
  EXPECT_EQ(take_output(6), (Lines{"segment", "4", "5", "6", "7", "8"}));
}

TEST_P(Overlap, FramesBeforeAFailedSubmitGoOutFirst) {
  PeekAnalyser::on_collect = [](GstBuffer*) { g_usleep(5000); };
  PeekAnalyser::on_submit = [](GstBuffer* frame) {
    if (frame->offset == 3) throw Error(Fault::gpu, "frame 3 failed");
  };
  for (const int number : {1, 2}) push(number);
  EXPECT_EQ(push(3), GST_FLOW_ERROR);
  EXPECT_EQ(take_output(), (Lines{"1", "2"}));
  EXPECT_EQ(pipeline->run(), "frame 3 failed");
}

TEST_P(Overlap, NoFrameAfterAFailedCollectGoesOut) {
  PeekAnalyser::on_collect = [&](GstBuffer* frame) {
    if (frame->offset != 2) return;
    gate.acquire();
    throw Error(Fault::gpu, "frame 2 failed");
  };
  for (const int number : {1, 2, 3, 4}) EXPECT_EQ(push(number), GST_FLOW_OK);
  gate.release();
  EXPECT_EQ(push(5), GST_FLOW_ERROR);
  send(gst_event_new_eos());
  EXPECT_EQ(take_output(), (Lines{"1", "eos"}));
  EXPECT_EQ(pipeline->run(), "frame 2 failed");
}

}  // namespace
}  // namespace keen::test
