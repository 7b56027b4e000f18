#include <gst/video/video.h>

#include <set>

#include "gst/results/metas.h"
#include "kernels/lattice/lattice.h"
#include "tests/elements/backends.h"
#include "tests/fuzz/replay.h"

namespace keen::test {
namespace {

const std::string kPanel =
    "keenpanelsrc num-buffers=3 strength=20 seed=7 ! video/x-raw,width=400,height=300 ! ";

std::vector<Rect> boxes_in(GstBuffer* frame, const char* list) {
  std::vector<Rect> boxes;
  for (const NamedRecord& named : records_of(frame)) {
    for (const GstStructure* item : list_in(named.record, list)) boxes.push_back(box_of(item));
  }
  return boxes;
}

using InspectElement = CpuAndCuda;

TEST_P(InspectElement, FindsWhatWasPlantedInEveryKindOfFormat) {
  for (const char* format : {"GRAY8", "GRAY16_LE", "GRAY16_BE", "I420", "NV12", "P010_10LE", "I420_10LE",
                             "YUY2", "UYVY", "RGB", "xBGR", "RGBA64_LE"}) {
    const Pipeline pipeline(text_of(kPanel, "videoconvert dither=none ! video/x-raw,format=", format,
                                    " ! keeninspect", backend(), kSink));
    const BufferPtr frame = pipeline.pull();
    ASSERT_EQ(boxes_in(frame.get(), "planted").size(), 3U);
    EXPECT_THAT(boxes_in(frame.get(), "defects"),
                testing::UnorderedElementsAreArray(boxes_in(frame.get(), "planted")))
        << format;
  }
}

TEST_P(InspectElement, GivesResultsThreeWaysAndTheySurviveFilters) {
  Pipeline pipeline(kPanel + "keeninspect name=one" + backend() +
                    "! keeninspect name=two roi-x=0 post-messages=false" + backend() +
                    "! keenpitch pitch-x=3 ! videoconvert ! video/x-raw,format=BGRx" + kSink);
  ASSERT_EQ(pipeline.run().size(), 0U);
  ASSERT_EQ(pipeline.messages.size(), 4U);  // the frames, and the totals
  EXPECT_STREQ(gst_structure_get_name(pipeline.messages[0].get()), "keeninspect");
  EXPECT_STREQ(gst_structure_get_string(pipeline.messages[0].get(), "verdict"), "fail");
  EXPECT_EQ(pipeline.text("one", "active-backend"), GetParam());
  EXPECT_NEAR(parse_lattice(pipeline.text("one", "measured-lattice")).b.y, 18.7, 0.05);

  const BufferPtr frame = pipeline.pull();
  std::set<int> ids;
  std::vector<Rect> regions;
  gpointer state = nullptr;
  while (GstMeta* meta = gst_buffer_iterate_meta_filtered(frame.get(), &state,
                                                          GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE)) {
    const auto& roi = *reinterpret_cast<GstVideoRegionOfInterestMeta*>(meta);
    EXPECT_STREQ(g_quark_to_string(roi.roi_type), "defect");
    ids.insert(roi.id);
    regions.push_back(
        {static_cast<int>(roi.x), static_cast<int>(roi.y), static_cast<int>(roi.w), static_cast<int>(roi.h)});
  }
  EXPECT_EQ(ids.size(), 6U);
  EXPECT_THAT(regions, testing::UnorderedElementsAreArray(boxes_in(frame.get(), "defects")));
}

TEST_P(InspectElement, ReportsARegionInFrameCoordinates) {
  const Rect region{101, 33, 280, 250};
  const Pipeline pipeline(kPanel + "keeninspect roi-x=101 roi-y=33 roi-width=280 roi-height=250" + backend() +
                          kSink);
  size_t seen = 0;
  while (const BufferPtr frame = pipeline.pull()) {
    std::vector<Rect> expected;
    for (const Rect& box : boxes_in(frame.get(), "planted")) {
      if (!intersection(box, region).empty()) expected.push_back(intersection(box, region));
    }
    EXPECT_THAT(boxes_in(frame.get(), "defects"), testing::UnorderedElementsAreArray(expected));
    seen += expected.size();
  }
  EXPECT_GT(seen, 0U);
}

TEST_P(InspectElement, PassesFramesOnUncopiedAndAnswersASingleOne) {
  const Pipeline pipeline(
      "appsrc name=in is-live=true format=time "
      "caps=video/x-raw,format=GRAY8,width=400,height=300,framerate=0/1 ! "
      "keeninspect" +
      backend() + kSink);
  const BufferPtr frame = buffer_of(Pipeline(kPanel + "identity" + kSink).pull_all().at(0));
  gst_app_src_push_buffer(GST_APP_SRC(pipeline["in"]), gst_buffer_ref(frame.get()));
  const BufferPtr judged = pipeline.pull();
  EXPECT_EQ(gst_buffer_peek_memory(judged.get(), 0), gst_buffer_peek_memory(frame.get(), 0));
  EXPECT_EQ(boxes_in(judged.get(), "defects").size(), 3U);
  EXPECT_TRUE(records_of(frame.get()).empty());
}

TEST_P(InspectElement, GivesTheSameRecordsAtFullSpeedAsOneFrameAtATime) {
  for (const char* settings : {"", "method=texture", "line-scan=true span-lines=128"}) {
    const auto records = [&](const std::string& where) {
      Pipeline pipeline(
          text_of("keenpanelsrc num-buffers=24 strength=20 ! video/x-raw,width=400,height=300 ! ",
                  "queue ! keeninspect ", settings, where, " ! fakesink"));
      EXPECT_EQ(pipeline.run(), "");
      std::vector<std::string> texts;
      for (const auto& message : pipeline.messages)
        texts.push_back(take_string(gst_structure_to_string(message.get())));
      return texts;
    };
    const std::vector<std::string> alone = records(" backend=cpu threads=1");
    EXPECT_GT(alone.size(), 24U);
    EXPECT_EQ(records(backend()), alone) << settings;
  }
}

KEEN_ON_CPU_AND_CUDA(InspectElement);

TEST(InspectErrors, NameTheirCause) {
  EXPECT_THAT(Pipeline(kPanel + "keeninspect lattice=\"5 0; 0\" ! fakesink").run(),
              HasSubstr("lattice, row 2"));
  EXPECT_THAT(Pipeline(kPanel + "keeninspect pitch-x=1 ! fakesink").run(), HasSubstr("pitch of 1 px"));
  EXPECT_THAT(Pipeline("keenpanelsrc defects=5000 ! fakesink").run(), HasSubstr("defects fit"));
}

TEST(Overlay, DrawsInEveryFormatAndAtAnySizeButNotOnTheDefect) {
  for (const char* format : {"GRAY8", "GRAY16_BE", "YV12", "NV12", "P010_10LE", "YUY2", "BGR", "ARGB"}) {
    const std::string head =
        text_of(kPanel, "videoconvert ! video/x-raw,format=", format, " ! keeninspect ! ");
    const std::string tail = text_of("videoconvert ! video/x-raw,format=GRAY8", kSink);
    const Bytes plain = Pipeline(head + tail).pull_all().at(0);
    const Pipeline marking(text_of(head, "keenoverlay labels=false ! ", tail));
    const BufferPtr frame = marking.pull();
    const Bytes marked = bytes_of(frame.get());
    for (const Rect& box : boxes_in(frame.get(), "defects")) {
      EXPECT_EQ(marked[box.y * 400 + box.x], plain[box.y * 400 + box.x]) << format;
      const int halo_y = box.y >= 7 ? box.y - 7 : box.bottom() + 6;
      if (halo_y < 300) {
        EXPECT_LT(marked[halo_y * 400 + box.x], 20) << format;
      }
    }
    EXPECT_EQ(Pipeline(text_of("videotestsrc num-buffers=1 ! video/x-raw,width=1,height=1,format=", format,
                               " ! keeninspect ! keenoverlay ! fakesink"))
                  .run(),
              "");
  }
}

TEST(JobFile, TakesItsSeedAndRefusesOrTakesAnyDamageToIt) {
  expect_to_take_its_seeds_and_survive_damage(job_parser());
}

}  // namespace
}  // namespace keen::test
