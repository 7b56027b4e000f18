// Tracking, detection and diffusion as elements, on each back end.
#include "gst/results/analytics.h"

#ifdef KEEN_HAVE_ANALYTICS
#include <gst/analytics/analytics.h>
#endif

#include "gst/base/buffers.h"
#include "gst/results/boxes.h"
#include "kernels/network/onnx.h"
#include "tests/elements/backends.h"
#include "tests/support/cascade_files.h"
#include "tests/support/errors.h"
#include "tests/support/face_models.h"
#include "tests/support/temporary.h"

namespace keen::test {
namespace {

using Vision = CpuAndCuda;
KEEN_ON_CPU_AND_CUDA(Vision);

std::string moving_rings(const std::string& format) {
  return "videotestsrc pattern=zone-plate kx2=20 ky2=20 horizontal-speed=2 num-buffers=3 ! "
         "video/x-raw,width=201,height=150,format=" +
         format + " ! ";
}

TEST_P(Vision, TracksInFrameCoordinatesAndOnlyResultsComeBack) {
  for (const char* format : {"GRAY8", "GRAY16_BE", "I420", "P010_10LE", "BGRx", "UYVY"}) {
    Pipeline pipeline(moving_rings(format) +
                      "keentrack name=t post-messages=true roi-x=60 roi-y=20 levels=2" + backend() +
                      "! fakesink");
    ASSERT_EQ(pipeline.run(), "");
    ASSERT_EQ(pipeline.messages.size(), 3U);
    for (const Track& track : items_in<Track>(pipeline.messages[0].get(), "tracks"))
      EXPECT_TRUE(track.age == 0 && track.x > 60 && track.y > 20);
    const GstStructure* motion = part_in(pipeline.messages[2].get(), "motion");
    ASSERT_NE(motion, nullptr) << format;
    EXPECT_NEAR(g_value_get_double(gst_structure_get_value(motion, "dx")), -2, 0.05) << format;
    EXPECT_EQ(pipeline.stat("t", "bytes-downloaded"), 0U);
  }
}

TEST_P(Vision, DetectsAsTheReferenceDoes) {
  const TemporaryFolder folder;
  const std::string element =
      "keencascade min-size-width=0 min-size-height=0 min-neighbors=1 turns=0,30,-90 roi-x=7 profile=" +
      folder.write("edge.xml", kHaarFile);
  for (const char* format : {"GRAY8", "GRAY16_LE", "NV12", "RGB", "YUY2"}) {
    Pipeline own(moving_rings(format) + element + backend() + "! fakesink");
    Pipeline reference(moving_rings(format) + element + " backend=reference ! fakesink");
    ASSERT_EQ(own.run() + reference.run(), "");
    EXPECT_FALSE(list_in(reference.messages.at(2).get(), "objects").empty());
    EXPECT_TRUE(gst_structure_is_equal(own.messages.at(2).get(), reference.messages.at(2).get())) << format;
  }
}

TEST_P(Vision, FindsFacesAndMasksThemAsTheReferenceDoes) {
  if (!has_onnx()) GTEST_SKIP() << "it needs libonnx";
  const TemporaryFolder folder;
  const std::string finder =
      "keenfaces threshold=0.3 turns=0,90 roi-x=7 model=" + folder.write("a.onnx", random_yunet(1));
  for (const char* format : {"GRAY16_LE", "NV12", "RGB", "YUY2", "P010_10LE"}) {
    const auto masked = [&](const std::string& backend) {
      const BufferPtr frame =
          Pipeline(text_of("videotestsrc pattern=smpte ! video/x-raw,width=96,height=72,format=", format,
                           " ! ", finder, backend, "! keenblur regions=face mask=mosaic", backend, kSink))
              .pull();
      const GstStructure* record = records_of(frame.get()).at(0).record;
      EXPECT_FALSE(list_in(record, "objects").empty());
      return std::pair(take_string(gst_structure_to_string(record)), bytes_of(frame.get()));
    };
    EXPECT_TRUE(masked(backend()) == masked(" backend=reference ")) << format;
  }
}

/// Frames from the pool overlap on a GPU, and others do not. The depth of the samples changes on the way.
TEST_P(Vision, ResultsDoNotDependOnTheFramesInFlight) {
  const TemporaryFolder folder;
  const auto messages = [&](const char* upstream, const std::string& element) {
    Pipeline pipeline(
        text_of("videotestsrc pattern=zone-plate kx2=20 ky2=20 horizontal-speed=2 num-buffers=24 ! "
                "video/x-raw,width=201,height=150,format=GRAY16_LE ! identity name=dim ",
                upstream, " ! ", element, backend(), "! fakesink"));
    const auto dim = [](GstElement*, GstBuffer* frame, gpointer) {
      Bytes bytes = bytes_of(frame);
      for (uint16_t& sample : std::span(reinterpret_cast<uint16_t*>(bytes.data()), bytes.size() / 2))
        sample >>= frame->offset / 5 % 3 * 2;
      gst_buffer_fill(frame, 0, bytes.data(), bytes.size());
    };
    g_signal_connect(pipeline["dim"], "handoff", G_CALLBACK(+dim), nullptr);
    EXPECT_EQ(pipeline.run(), "");
    std::vector<std::string> texts;
    for (const StructurePtr& message : pipeline.messages) {
      const std::span tracks = bytes_in(message.get(), "tracks");
      EXPECT_FALSE(tracks.empty() && list_in(message.get(), "objects").empty());
      texts.emplace_back(tracks.begin(), tracks.end());
      gst_structure_remove_field(message.get(), "tracks");
      texts.back() += take_string(gst_structure_to_string(message.get()));
    }
    EXPECT_EQ(texts.size(), 24U);
    return texts;
  };
  for (const std::string& element : std::vector<std::string>{
           "keentrack post-messages=true levels=2", "keentrack post-messages=true levels=2 model=affine",
           "keenfollow box=70,50,40,40",
           "keenfaces threshold=0.3 model=" + folder.write("a.onnx", random_yunet(1)),
           "keencascade min-size-width=0 min-size-height=0 min-neighbors=1 profile=" +
               folder.write("edge.xml", kHaarFile)}) {
    if (element.starts_with("keenfaces") && !has_onnx()) continue;
    EXPECT_TRUE(messages("", element) == messages("drop-allocation=true", element)) << element;
  }
}

TEST_P(Vision, DiffusionCountsItsFramesAndKeepsThemOnTheGpu) {
  const std::string source =
      "videotestsrc num-buffers=12 ! video/x-raw,width=64,height=48,format=GRAY8 ! keenmedian" + backend();
  Pipeline pipeline(source + "! keendiffuse name=d contrast=30 iterations=2 ! keentrack name=t ! fakesink");
  ASSERT_EQ(pipeline.run(), "");
  EXPECT_EQ(pipeline.stat("d", "frames"), 12U);
  for (const char* name : {"d", "t"}) {
    EXPECT_EQ(pipeline.stat(name, "bytes-uploaded") + pipeline.stat(name, "bytes-downloaded"), 0U);
    EXPECT_TRUE(GetParam() == "cpu" || pipeline.text(name, "active-backend") == "cuda");
  }
  EXPECT_EQ(pipeline.stat("d", "result-bytes-downloaded"), 0U);
}

TEST_P(Vision, DiffusesTheSameWhereverItsSlicesAreStored) {
  // A slab that is larger than the stream is the whole volume, which depth=0 stores on the host.
  for (const char* format : {"GRAY16_BE", "P010_10LE", "xBGR"}) {
    const std::string chain =
        text_of("videotestsrc pattern=snow num-buffers=9 ! video/x-raw,width=50,height=22,format=", format,
                " ! keendiffuse", backend());
    const std::vector<Bytes> whole = Pipeline(chain + "depth=0" + kSink).pull_all();
    EXPECT_EQ(whole, Pipeline(chain + "depth=20" + kSink).pull_all()) << format;
    EXPECT_NE(whole, Pipeline(chain + "iterations=0" + kSink).pull_all()) << format;
  }
}

TEST_P(Vision, BoxesAreAnalyticsMetasToo) {
#ifdef KEEN_HAVE_ANALYTICS
  const BufferPtr frame =
      Pipeline("keenpanelsrc ! keeninspect name=i" + backend() + "! keenmedian" + kSink + " max-buffers=1")
          .pull();
  GstAnalyticsRelationMeta* meta = gst_buffer_get_analytics_relation_meta(frame.get());
  ASSERT_NE(meta, nullptr);
  ASSERT_EQ(gst_analytics_relation_get_length(meta), 3U);
  GstAnalyticsODMtd first;
  gpointer state = nullptr;
  ASSERT_TRUE(gst_analytics_relation_meta_iterate(meta, &state, gst_analytics_od_mtd_get_mtd_type(), &first));
  Rect box;
  gst_analytics_od_mtd_get_location(&first, &box.x, &box.y, &box.width, &box.height, nullptr);
  EXPECT_TRUE(box == box_of(list_in(records_of(frame.get()).back().record, "defects")[0]));
  EXPECT_STREQ(g_quark_to_string(gst_analytics_od_mtd_get_obj_type(&first)), "defect");
  EXPECT_TRUE(box_metas_of(frame.get()).foreign.empty());
  const BufferPtr other(gst_buffer_new());
  attach_detection(other.get(), {"face", {1, 2, 3, 4}}, 0.5);
  EXPECT_TRUE(
      (BoxReader().read(other.get(), "face", {0, 0, 9, 9}, false) == std::vector<Rect>{{1, 2, 3, 4}}));
  const auto faces_in = [](const BufferPtr& copy) {
    return BoxReader().read(copy.get(), "face", {0, 0, 9, 9}, true).size();
  };
  EXPECT_EQ(faces_in(with_writable_metas(BufferPtr(gst_buffer_ref(other.get())))), 1U);
  // A stock copy may lose the face, but never in silence.
  EXPECT_THAT(error_of([&] { EXPECT_EQ(faces_in(BufferPtr(gst_buffer_copy(other.get()))), 1U); }),
              testing::AnyOf("", testing::HasSubstr("were erased")));
  remove_boxes(other.get());
  EXPECT_TRUE(box_metas_of(other.get()).foreign.empty());
  // A follower adds a track to a detection, and no second detection.
  const BufferPtr followed =
      Pipeline("keenpanelsrc ! keeninspect ! keenfollow from=defect" + backend() + kSink + " max-buffers=1")
          .pull();
  EXPECT_EQ(detections_of(followed.get()).size(), 3U);
  EXPECT_EQ(gst_analytics_relation_get_length(gst_buffer_get_analytics_relation_meta(followed.get())), 6U);
#else
  // As another plugin's library would register it.
  static const gchar* tags[] = {nullptr};
  static const GstMetaInfo* const info = gst_meta_register(
      gst_meta_api_type_register("GstAnalyticsRelationMetaAPI", tags), "StandInRelationMeta", sizeof(GstMeta),
      [](GstMeta*, gpointer, GstBuffer*) -> gboolean { return TRUE; }, nullptr, nullptr);
  const BufferPtr frame(gst_buffer_new());
  gst_buffer_add_meta(frame.get(), info, nullptr);
  EXPECT_THAT(error_of([&] {
                BoxReader().read(frame.get(), "face", {0, 0, 9, 9}, true);
              }),
              HasSubstr("GstAnalytics"));
#endif
}

TEST_P(Vision, DiffusesEveryKindOfFormatAsTheReferenceDoes) {
  for (const char* format : {"GRAY8", "I420", "NV12", "UYVY", "RGB", "ARGB"}) {
    const std::string chain =
        text_of("videotestsrc num-buffers=10 ! video/x-raw,width=36,height=22,format=", format,
                " ! keendiffuse contrast=30 iterations=2");
    const std::vector<Bytes> own = Pipeline(chain + backend() + kSink).pull_all();
    const std::vector<Bytes> expected = Pipeline(chain + " backend=reference" + kSink).pull_all();
    ASSERT_EQ(own.size(), 10U);
    EXPECT_NE(own, Pipeline(chain + " iterations=0" + kSink).pull_all());
    for (size_t i = 0; i < own.size(); ++i)
      EXPECT_TRUE(std::ranges::equal(own[i], expected.at(i), [](int a, int b) {
        return std::abs(a - b) <= 1;
      })) << format;
  }
}

TEST_P(Vision, StabilisesFieldsAsTheReferenceDoes) {
  for (const char* format : {"I420", "YUY2", "P010_10LE"}) {
    for (const char* settings : {"", " tripod=true roi-x=5 roi-y=3", " zoom=0"}) {
      const std::string source = text_of(
          "videotestsrc pattern=zone-plate kx2=20 ky2=20 horizontal-speed=2 num-buffers=3 ! "
          "video/x-raw,width=144,height=102,interlace-mode=interleaved,format=",
          format);
      const std::string chain = source + " ! keenstabilize" + settings;
      const std::vector<Bytes> own = Pipeline(chain + backend() + kSink).pull_all();
      const std::vector<Bytes> expected = Pipeline(chain + " backend=reference" + kSink).pull_all();
      ASSERT_EQ(own.size(), 3U);
      // Of deep samples, the high bytes.
      const size_t step = format[0] == 'P' ? 2 : 1;
      for (size_t i = step - 1; i < own[1].size(); i += step)
        ASSERT_NEAR(own[1][i], expected.at(1).at(i), 1) << chain;
      EXPECT_NE(own, Pipeline(source + kSink).pull_all());
    }
  }
}

TEST_P(Vision, SmoothsMovingVideoAsTheReferenceDoes) {
  for (const char* format : {"GRAY16_BE", "NV12", "YUY2", "RGB"}) {
    for (const char* element : {"keenstabilize smoothing=1 zoom=5", "keendiffuse"}) {
      const std::string source = text_of(
          "videotestsrc pattern=zone-plate kx2=20 ky2=20 horizontal-speed=2 num-buffers=3 ! "
          "video/x-raw,width=72,height=50,format=",
          format);
      const std::vector<Bytes> own = Pipeline(source + " ! " + element + backend() + kSink).pull_all();
      const std::vector<Bytes> expected =
          Pipeline(source + " ! " + element + " backend=reference" + kSink).pull_all();
      ASSERT_EQ(own.size(), 3U);
      // Of deep samples, the high bytes.
      const size_t step = format[0] == 'G' ? 2 : 1;
      for (size_t i = 0; i < own[1].size(); i += step)
        ASSERT_NEAR(own[1][i], expected.at(1).at(i), 1) << element << " on " << format;
      EXPECT_NE(own, Pipeline(source + kSink).pull_all());
    }
  }
}

}  // namespace
}  // namespace keen::test
