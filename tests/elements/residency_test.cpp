// Copy counts and lifetimes through real pipelines: on a GPU where there is one, and always on a model of
// one.
#include <dlfcn.h>
#include <gst/video/video.h>

#include <thread>

#include "tests/elements/stand_ins.h"

namespace keen::test {
namespace {

constexpr uint64_t kFrameBytes = uint64_t{320} * 240;
constexpr uint64_t kFrames = 60;
const std::string kCaps = "video/x-raw,format=GRAY8,width=320,height=240,framerate=30/1";
const std::string kSource = text_of("videotestsrc pattern=ball num-buffers=", kFrames, " ! ", kCaps);

class Residency : public ModelAndCuda {
 protected:
  static std::vector<Bytes> source_frames() { return Pipeline(kSource + kSink).pull_all(); }

  /// In whole frames, over the elements a, b and c.
  static std::pair<double, double> copies(const Pipeline& pipeline) {
    std::pair<double, double> total;
    for (const char* name : {"a", "b", "c"}) {
      if (!pipeline[name]) continue;
      total.first += static_cast<double>(pipeline.stat(name, "bytes-uploaded")) / kFrameBytes;
      total.second += static_cast<double>(pipeline.stat(name, "bytes-downloaded")) / kFrameBytes;
    }
    return total;
  }
};

TEST_P(Residency, AChainUploadsOnceAndDownloadsOnce) {
  const Pipeline pipeline(
      kSource + " ! testcopy name=a backend=cuda ! testpeek name=b ! queue ! testcopy name=c" + kSink);
  EXPECT_EQ(pipeline.pull_all(), source_frames());
  EXPECT_EQ(copies(pipeline), std::pair(1.0 * kFrames, 1.0 * kFrames));
  EXPECT_EQ(pipeline.stat("c", "frames"), kFrames);
  EXPECT_GT(pipeline.stat("c", "processing-time"), 0U);
  EXPECT_EQ(pipeline.text("c", "active-backend"), "cuda");
}

TEST_P(Residency, AChainThatEndsInAnalysersDownloadsNoPixels) {
  Pipeline pipeline(kSource +
                    " ! testcopy name=a backend=cuda ! testpeek name=b ! testpeek name=c ! keenreport "
                    "location=/dev/null ! fakesink");
  EXPECT_EQ(pipeline.run(), "");
  EXPECT_EQ(copies(pipeline), std::pair(1.0 * kFrames, 0.0));
  EXPECT_EQ(pipeline.messages.size(), 2 * kFrames);
}

TEST_P(Residency, AFilterThatLooksAheadKeepsItsFramesOnTheGpu) {
  const Pipeline pipeline(kSource + " ! testcopy name=a backend=cuda ! testdelay name=b ! testcopy name=c" +
                          kSink);
  EXPECT_EQ(pipeline.pull_all(), source_frames());
  EXPECT_EQ(copies(pipeline), std::pair(1.0 * kFrames, 1.0 * kFrames));
  EXPECT_EQ(pipeline.stat("b", "frames"), kFrames);
}

TEST_P(Residency, StockElementsWriteStraightIntoThePool) {
  for (const char* maker : {"", " ! videoconvert ! video/x-raw,format=BGRx"}) {
    const Pipeline pipeline(kSource + maker + " ! testpeek backend=cuda ! keenreport location=/dev/null" +
                            kSink);
    EXPECT_TRUE(gst_memory_is_type(gst_buffer_peek_memory(pipeline.pull().get(), 0), kKeenMemoryType));
  }
}

TEST_P(Residency, ASourceThatIgnoresThePoolIsStagedOnceAndNoFrameWaitsForAnother) {
  const Pipeline pipeline("appsrc name=in is-live=true format=time caps=" + kCaps +
                          " ! testpeek name=a backend=cuda ! testpeek name=b ! testcopy name=c" + kSink);
  for (uint8_t level = 1; level <= 10; ++level) {
    gst_app_src_push_buffer(GST_APP_SRC(pipeline["in"]), buffer_of(Bytes(kFrameBytes, level)).release());
    const BufferPtr frame = pipeline.pull();
    EXPECT_EQ(bytes_of(frame.get()), Bytes(kFrameBytes, level));
    EXPECT_EQ(g_value_get_int(gst_structure_get_value(records_of(frame.get()).at(1).record, "first")), level);
  }
  EXPECT_EQ(copies(pipeline), std::pair(10.0, 10.0));
}

TEST_P(Residency, ALargeFrameIsStagedAndUploadedInParts) {
  const Pipeline pipeline(
      "appsrc name=in format=time caps=video/x-raw,format=NV12,width=4096,height=1200,framerate=30/1 ! "
      "testcopy name=a backend=cuda" +
      std::string(kSink));
  Random random(1);
  Bytes frame(size_t{4096} * 1800);
  for (int round = 1; round <= 2; ++round) {
    for (size_t i = 0; i < frame.size(); i += 61) frame[i] = random.between(0, 255);
    gst_app_src_push_buffer(GST_APP_SRC(pipeline["in"]), buffer_of(frame).release());
    EXPECT_TRUE(bytes_of(pipeline.pull().get()) == frame);
    EXPECT_EQ(pipeline.stat("a", "bytes-uploaded"), round * frame.size());
  }
}

TEST_P(Residency, OneFrameFromThePoolIsAnsweredWithoutEos) {
  const Pipeline pipeline("appsrc name=in is-live=true format=time caps=" + kCaps +
                          " ! videoconvert ! video/x-raw,format=BGRx ! testpeek backend=cuda" + kSink);
  gst_app_src_push_buffer(GST_APP_SRC(pipeline["in"]), buffer_of(Bytes(kFrameBytes, 9)).release());
  EXPECT_EQ(records_of(pipeline.pull().get()).size(), 1U);
}

TEST_P(Residency, TeeFeedsReadersAndAWriterOnBothSides) {
  const Pipeline pipeline(
      kSource +
      " ! testcopy name=a backend=cuda ! tee name=t  t. ! queue ! appsink name=host sync=false"
      "  t. ! queue ! keeninspect backend=cpu roi-width=8 ! keenoverlay ! fakesink  t. ! queue ! testcopy "
      "name=b" +
      kSink);
  for (const Bytes& expected : source_frames()) {
    ASSERT_EQ(bytes_of(pipeline.pull("host").get()), expected);
    ASSERT_EQ(bytes_of(pipeline.pull().get()), expected);
  }
  EXPECT_EQ(copies(pipeline), std::pair(1.0 * kFrames, 2.0 * kFrames));
}

TEST_P(Residency, SurvivesSeeksRestartsAndChangesOfCapsAndBackend) {
  const std::string source = "keenpanelsrc defects=0 ! capsfilter name=size caps=" + kCaps;
  const Pipeline pipeline(source + " ! testpeek name=a backend=cuda ! testcopy name=b" + kSink +
                          " max-buffers=2");
  const Pipeline plain(source + kSink + " max-buffers=2");
  std::vector<Bytes> expected(40);
  for (Bytes& frame : expected) frame = bytes_of(plain.pull().get());
  Random random(6);
  for (int round = 0; round < 30; ++round) {
    size_t index = random.between(0, 30);
    if (random.one_in(3) || round == 0) {
      pipeline.set_state(random.one_in(2) ? GST_STATE_NULL : GST_STATE_READY);
      gst_element_set_state(pipeline["out"], GST_STATE_NULL);  // appsink keeps its queue in READY
      index = 0;
    } else {
      ASSERT_TRUE(gst_element_seek_simple(pipeline.get(), GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                                          index * GST_SECOND / 30 + 1));
    }
    for (int count = random.between(1, 8); count > 0; --count) {
      const BufferPtr frame = pipeline.pull();
      ASSERT_EQ(frame->offset, index) << "round " << round;
      ASSERT_EQ(bytes_of(frame.get()), expected[index++]) << "round " << round;
      if (random.one_in(4))
        pipeline.set(random.one_in(2) ? "a" : "b", "backend", random.one_in(2) ? "cpu" : "cuda");
    }
  }
  pipeline.set("size", "caps", "video/x-raw,format=GRAY16_LE,width=64,height=48");
  int before_change = 0;
  while (bytes_of(pipeline.pull().get()).size() != size_t{64} * 48 * 2) ASSERT_LT(++before_change, 30);
}

TEST_P(Residency, ABufferOutlivesItsPipeline) {
  const BufferPtr frame = Pipeline(kSource + " ! testcopy backend=cuda" + kSink).pull();
  EXPECT_EQ(bytes_of(frame.get()), source_frames()[0]);
}

TEST_P(Residency, ASlowConsumerHoldsTheSourceBack) {
  const Pipeline pipeline(
      "videotestsrc pattern=black ! video/x-raw,format=GRAY8,width=4096,height=2048 ! testcopy name=a "
      "backend=cuda" +
      std::string(kSink));
  pipeline.set_state(GST_STATE_PLAYING);
  // The sink queues without limit, so only the pool can stop the source.
  for (int tries = 0; tries < 600 && pipeline.stat("a", "frames") < 40; ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  EXPECT_EQ(pipeline.stat("a", "frames"), 40U);
}

TEST_P(Residency, AQueueThatHoldsMoreThanThePoolsLimitDoesNotHang) {
  EXPECT_EQ(
      Pipeline(
          "videotestsrc pattern=black num-buffers=60 ! video/x-raw,format=GRAY8,width=4096,height=2048 ! "
          "testpeek ! "
          "queue max-size-buffers=0 max-size-bytes=0 max-size-time=0 min-threshold-buffers=45 ! fakesink")
          .run(),
      "");
}

TEST_P(Residency, AnApplicationMayKeepAllThatALookAheadFilterGives) {
  const Pipeline pipeline(kSource + " ! testdelay backend=cuda" + kSink);
  const BufferPtr frame = pipeline.pull();
  EXPECT_EQ(frame->pool, nullptr);  // whose limit would make the filter wait
}

TEST_P(Residency, ADroppedFramesCopyIsNotTakenForTheNext) {
  const Pipeline pipeline("appsrc name=in format=time caps=" + kCaps +
                          " ! testpeek name=a backend=cuda ! testpeek name=b" + kSink);
  const auto drop = [](GstPad*, GstPadProbeInfo* info, gpointer) {
    return bytes_of(GST_BUFFER(info->data))[0] == 1 ? GST_PAD_PROBE_DROP : GST_PAD_PROBE_OK;
  };
  gst_pad_add_probe(GST_BASE_TRANSFORM_SINK_PAD(pipeline["b"]), GST_PAD_PROBE_TYPE_BUFFER, drop, nullptr,
                    nullptr);
  for (const uint8_t level : {1, 2})
    gst_app_src_push_buffer(GST_APP_SRC(pipeline["in"]), buffer_of(Bytes(kFrameBytes, level)).release());
  EXPECT_EQ(g_value_get_int(gst_structure_get_value(records_of(pipeline.pull().get()).at(1).record, "first")),
            2);
}

INSTANTIATE_TEST_SUITE_P(, Residency, testing::Values("model", "cuda"),
                         [](const auto& gpu) { return gpu.param; });

using ModelResidency = Residency;

TEST_P(ModelResidency, AllocatesNothingPerFrame) {
  const Pipeline pipeline("videotestsrc num-buffers=500 ! " + kCaps + " ! testpeek backend=cuda ! testcopy" +
                          kSink + " max-buffers=1");
  EXPECT_EQ(pipeline.pull_all().size(), 500U);
  EXPECT_LE(model->allocations, 20);
}

TEST_P(ModelResidency, RunningOutOfGpuMemoryIsAnElementError) {
  model->capacity = kFrameBytes * 3 / 2;
  EXPECT_THAT(Pipeline(kSource + " ! testcopy backend=cuda ! fakesink").run(), HasSubstr("out of memory"));
}

TEST_P(ModelResidency, FramesThatWouldNotFitOnTheGpuAreStoredOnTheHost) {
  model->capacity = 2'000'000;
  const Pipeline pipeline(kSource + " ! testdelay backend=cuda" + kSink);
  EXPECT_EQ(pipeline.pull_all(), source_frames());
  EXPECT_EQ(model->allocations, 0);
}

TEST_P(ModelResidency, AnErrorOnTheLastFrameIsNotLost) {
  EXPECT_THAT(Pipeline("videotestsrc num-buffers=1 ! testpeek backend=cuda roi-x=999 ! fakesink").run(),
              HasSubstr("outside the frame"));
}

INSTANTIATE_TEST_SUITE_P(, ModelResidency, testing::Values("model"),
                         [](const auto& gpu) { return gpu.param; });

TEST(AutoBackend, WeighsWorkAgainstCopies) {
  EXPECT_TRUE(gpu_is_faster({8e6, 2, 1}, 16));
  EXPECT_FALSE(gpu_is_faster({8e6, 0.1, 2}, 16));
  EXPECT_FALSE(gpu_is_faster({1e4, 2, 1}, 1));
}

class CudaMemory : public testing::Test {
 protected:
  void SetUp() override {
    start_gstreamer();
    if (!missing_gpu().empty()) GTEST_SKIP() << missing_gpu();
    if (!gst_cuda::usable()) GTEST_SKIP() << "GStreamer's CUDA library is not installed";
  }
};

TEST_F(CudaMemory, IsAcceptedAndProduced) {
  const std::string source = "videotestsrc num-buffers=20 ! video/x-raw,format=NV12,width=320,height=240 ! ";
  const std::string cuda = " ! video/x-raw(memory:CUDAMemory) ! ";
  const std::string filter = "keenpitch pitch-x=7.5 ";
  const std::string plain = text_of("video/x-raw,format=NV12", kSink);
  const auto expected =
      Pipeline(source + filter + "backend=cpu ! " + filter + "backend=cpu ! " + plain).pull_all();

  const Pipeline both(source + "cudaupload" + cuda + filter + "name=a ! keeninspect ! " + filter + "name=b" +
                      cuda + "cudadownload ! " + plain);
  EXPECT_EQ(both.pull_all(), expected);
  EXPECT_EQ(both.stat("a", "bytes-uploaded") + both.stat("a", "bytes-downloaded") +
                both.stat("b", "bytes-uploaded"),
            0U);
  // The first filter works in the primary context, the second in GStreamer's.
  EXPECT_EQ(
      Pipeline(source + filter + "backend=cuda ! " + filter + cuda + "cudadownload ! " + plain).pull_all(),
      expected);
  EXPECT_EQ(Pipeline(source + "cudaupload" + cuda + filter + "backend=cpu ! " + filter + "backend=cpu" +
                     cuda + "cudadownload ! " + plain)
                .pull_all(),
            expected);
}

TEST_F(CudaMemory, PassesThroughDiffusionAndOverlappedAnalysers) {
  const std::string source = "videotestsrc num-buffers=20 ! video/x-raw,format=NV12,width=322,height=240 ! ";
  const std::string cuda = " ! video/x-raw(memory:CUDAMemory) ! ";
  const std::string chain = "keentrack ! keendiffuse name=d contrast=20 iterations=2 backend=cuda";
  const std::string plain =
      text_of("video/x-raw,format=NV12 ! videoconvert ! video/x-raw,format=BGRx", kSink);
  const Pipeline both(source + "cudaupload" + cuda + chain + cuda + "cudadownload ! " + plain);
  EXPECT_EQ(both.pull_all(), Pipeline(source + chain + " ! " + plain).pull_all());
  EXPECT_EQ(both.stat("d", "bytes-uploaded") + both.stat("d", "bytes-downloaded"), 0U);
}

TEST_F(CudaMemory, SharesAStreamWithAStockConsumer) {
  const auto stream_of = reinterpret_cast<void* (*)(GstMemory*)>(
      dlsym(dlopen("libgstcuda-1.0.so.0", RTLD_NOW), "gst_cuda_memory_get_stream"));
  if (!stream_of) GTEST_SKIP() << "CUDA memory has a stream from GStreamer 1.24 on";
  if (!ObjectPtr<GstElementFactory>(gst_element_factory_find("cudaconvert")))
    GTEST_SKIP() << "stock cudaconvert needs NVRTC: that of CUDA 12, before GStreamer 1.26.7";
  const std::string source =
      "videotestsrc pattern=snow num-buffers=60 ! video/x-raw,format=NV12,width=1920,height=1080 ! "
      "keenpitch pitch-x=3 backend=cuda ! ";
  const std::string cuda = "video/x-raw(memory:CUDAMemory)";
  const std::string rest = " ! cudaconvert ! " + cuda + ",format=Y444 ! ";
  const BufferPtr frame = Pipeline(source + cuda + kSink + " max-buffers=1").pull();
  ASSERT_TRUE(frame);
  EXPECT_NE(stream_of(gst_buffer_peek_memory(frame.get(), 0)), nullptr);
  const std::string down = text_of("cudadownload ! video/x-raw", kSink);
  EXPECT_TRUE(Pipeline(source + cuda + rest + down).pull_all() ==
              Pipeline(source + "video/x-raw ! cudaupload ! " + cuda + rest + down).pull_all());
}

/// To stand for a GPU that cannot run the build, set CUDA_FORCE_PTX_JIT=1 and CUDA_DISABLE_PTX_JIT=1.
TEST(CudaOffer, IsMadeOnlyIfAKernelRuns) {
  start_gstreamer();
  if (!ObjectPtr<GstElementFactory>(gst_element_factory_find("cudaupload")))
    GTEST_SKIP() << "GStreamer finds no GPU";
  const std::string filter = "keenpitch name=a pitch-x=3 backend=cpu";
  const std::string plain = text_of(" ! video/x-raw", kSink);
  const std::string source = "videotestsrc num-buffers=5 ! video/x-raw,format=NV12 ! ";
  const Pipeline pipeline(source + "cudaupload ! " + filter + plain);
  EXPECT_EQ(pipeline.pull_all(), Pipeline(source + filter + plain).pull_all());
  EXPECT_EQ(gst_cuda::may_offer(0), missing_gpu().empty()) << missing_gpu();
}

TEST_F(CudaMemory, NvdecFramesNeverTouchTheHost) {
  const char* video = std::getenv("KEEN_TEST_H264");
  if (!video) GTEST_SKIP() << "KEEN_TEST_H264 names no MP4 file";
  Pipeline pipeline(text_of(
      "filesrc location=", video,
      " ! qtdemux ! h264parse ! nvh264dec ! keenpitch name=a pitch-x=5 ! keeninspect name=b ! fakesink"));
  ASSERT_EQ(pipeline.run(), "");
  EXPECT_GT(pipeline.stat("b", "frames"), 0U);
  for (const char* name : {"a", "b"}) {
    EXPECT_EQ(pipeline.text(name, "active-backend"), "cuda");
    EXPECT_EQ(pipeline.stat(name, "bytes-uploaded") + pipeline.stat(name, "bytes-downloaded"), 0U);
  }
}

}  // namespace
}  // namespace keen::test
