// What the filter base does for every filter.

#include "gst/base/formats.h"
#include "gst/results/metas.h"
#include "tests/elements/backends.h"
#include "tests/elements/harness.h"

namespace keen::test {
namespace {

constexpr const char* kFilters[] = {"keenpitch pitch-x=5.3 pitch-y=4", "keenmedian size=7",
                                    "keenconvolve preset=emboss", "keenblur sigma=2",
                                    "keenblur type=box size=21"};

/// The samples of a frame, plane after plane, without padding.
Bytes samples_of(const std::string& source, const std::string& caps, const std::string& chain) {
  const Pipeline pipeline(source + " num-buffers=1 ! " + caps + " ! " + chain + kSink);
  const Bytes bytes = pipeline.pull_all().at(0);
  const VideoFormat format = VideoFormat::of(CapsPtr(gst_caps_from_string(caps.c_str())).get());
  Bytes samples;
  for (int i = 0; i < format.plane_count(); ++i) {
    const Plane shape = format.shape(i);
    for (int y = 0; y < shape.height; ++y) {
      const uint8_t* row = bytes.data() + format.info.offset[i] + y * shape.stride;
      samples.insert(samples.end(), row, row + shape.row_bytes());
    }
  }
  return samples;
}

using Filters = CpuAndCuda;

TEST_P(Filters, MatchTheReferenceInEveryFormat) {
  for (const std::string& format : filtered_formats()) {
    for (const std::string filter : kFilters) {
      for (const auto& [size, region] :
           {std::pair{"width=131,height=37", " roi-x=3 roi-y=5 roi-width=101"}, {"width=1,height=1", ""}}) {
        const std::string caps = text_of("video/x-raw,format=", format, ",", size);
        EXPECT_EQ(samples_of("videotestsrc", caps, text_of(filter, region, backend())),
                  samples_of("videotestsrc", caps, filter + region + " backend=reference"))
            << filter << " on " << caps;
      }
    }
  }
}

TEST_P(Filters, HonourByteOrderUnusedBitsChromaAndAlpha) {
  const std::string line = "keenpitch pitch-x=1" + backend();
  EXPECT_EQ(Harness(line, "video/x-raw,format=GRAY16_BE,width=2,height=1").filter(buffer_of({1, 0, 0, 1})),
            (Bytes{0, 255, 0, 255}));
  EXPECT_EQ(Harness(line, "video/x-raw,format=ARGB,width=2,height=1")
                .filter(buffer_of({200, 1, 2, 3, 100, 9, 9, 9})),
            (Bytes{200, 8, 7, 6, 100, 8, 7, 6}));
  EXPECT_EQ(Harness(line, "video/x-raw,format=P010_10LE,width=2,height=2")
                .filter(buffer_of({64, 0, 0, 1, 0, 0, 0, 0, 0, 9, 0, 9})),
            (Bytes{192, 0, 192, 0, 0, 0, 0, 0, 0, 128, 0, 128}));
}

TEST_P(Filters, FilterPackedYuvAsPlanar) {
  for (const char* format : {"YUY2", "UYVY"}) {
    const std::string planar = "video/x-raw,format=Y42B,width=134,height=20";
    const std::string packed = text_of("videoconvert ! video/x-raw,format=", format);
    for (const std::string filter : kFilters) {
      EXPECT_EQ(samples_of("videotestsrc", planar,
                           text_of(packed, " ! ", filter, backend(), "! videoconvert ! ", planar)),
                samples_of("videotestsrc", planar, filter + backend()))
          << filter;
    }
  }
}

TEST_P(Filters, TakeAnyStrideAndOffset) {
  const Harness harness("keenpitch pitch-y=1" + backend(), "video/x-raw,format=GRAY16_LE,width=2,height=2");
  for (const auto& [first_row, row_step] : {std::pair{1, 5}, {6, -5}}) {
    BufferPtr frame = buffer_of({99, 10, 0, 20, 0, 99, 13, 0, 25, 1});
    gsize offsets[GST_VIDEO_MAX_PLANES] = {static_cast<gsize>(first_row)};
    gint strides[GST_VIDEO_MAX_PLANES] = {row_step};
    gst_buffer_add_video_meta_full(frame.get(), GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_GRAY16_LE, 2, 2,
                                   1, offsets, strides);
    EXPECT_EQ(harness.filter(std::move(frame)), (Bytes{3, 0, 5, 1, 3, 0, 5, 1}));
  }
}

TEST_P(Filters, TakeNewSettingsAndCapsOnAFrameBoundary) {
  const Harness harness("keenpitch pitch-x=1" + backend(), "video/x-raw,format=GRAY8,width=4,height=1");
  EXPECT_EQ(harness.filter(buffer_of({0, 8, 0, 8})), (Bytes{8, 8, 8, 8}));
  gst_harness_set(harness.get(), "keenpitch", "pitch-x", 2.0, nullptr);
  EXPECT_EQ(harness.filter(buffer_of({0, 8, 0, 8})), (Bytes{0, 0, 0, 0}));
  gst_harness_set_src_caps_str(harness.get(), "video/x-raw,format=GRAY8,width=8,height=1");
  EXPECT_EQ(harness.filter(buffer_of({0, 0, 0, 0, 6, 0, 0, 0})), (Bytes{0, 0, 3, 0, 6, 0, 6, 0}));
}

TEST_P(Filters, ConvolveAsFilter2DDoesAndFollowTheLatestKernel) {
  const Harness harness("keenconvolve preset=sobel-x offset=100" + backend(),
                        "video/x-raw,format=GRAY8,width=4,height=1");
  const Bytes row{10, 20, 20, 0};
  EXPECT_EQ(harness.filter(buffer_of(row)), (Bytes{140, 140, 20, 20}));
  gst_harness_set(harness.get(), "keenconvolve", "absolute", TRUE, "offset", 0.0, nullptr);
  EXPECT_EQ(harness.filter(buffer_of(row)), (Bytes{40, 40, 80, 80}));
  gst_harness_set(harness.get(), "keenconvolve", "kernel", "1 0", nullptr);
  EXPECT_EQ(harness.filter(buffer_of(row)), (Bytes{10, 10, 20, 20}));
  gst_harness_set(harness.get(), "keenconvolve", "preset", 1, "absolute", FALSE, "roi-x", 2, nullptr);
  EXPECT_EQ(harness.filter(buffer_of(row)), (Bytes{10, 20, 40, 0}));
}

TEST_P(Filters, ScaleTheWindowForChromaOrLeaveItAlone) {
  const char* caps = "video/x-raw,format=I420,width=8,height=2";
  const auto frame = [](uint8_t luma, const Bytes& chroma) {
    Bytes bytes(16, luma);
    for (int plane = 0; plane < 2; ++plane) bytes.insert(bytes.end(), chroma.begin(), chroma.end());
    return bytes;
  };
  const Bytes input = frame(50, {0, 90, 0, 0});
  EXPECT_EQ(Harness("keenblur type=box size=7" + backend(), caps).filter(buffer_of(input)),
            frame(50, {30, 30, 30, 0}));
  EXPECT_EQ(Harness("keenmedian size=5" + backend(), caps).filter(buffer_of(input)), frame(50, {0, 0, 0, 0}));
  EXPECT_EQ(Harness("keenmedian size=5 chroma=keep" + backend(), caps).filter(buffer_of(input)), input);
  EXPECT_EQ(
      Harness("keenconvolve preset=laplacian" + backend(), caps).filter(buffer_of(frame(50, {7, 7, 7, 7}))),
      frame(0, {128, 128, 128, 128}));
}

TEST_P(Filters, BlurOnlyTheLabelledBoxesAndStrongly) {
  const Rect face{20, 10, 60, 60};
  Bytes bars(size_t{100} * 80);
  for (size_t i = 0; i < bars.size(); ++i) bars[i] = i % 20 < 10 ? 0 : 200;
  for (const char* type : {"gaussian", "box"}) {
    const Harness harness(text_of("keenblur regions=face type=", type, backend()),
                          "video/x-raw,format=GRAY8,width=100,height=80");
    BufferPtr frame = buffer_of(bars);
    std::vector<Record> objects;
    objects.push_back(Record("face").set_box(face));
    attach_record(frame.get(), "app",
                  Record("faces")
                      .set("label", "face")
                      .set("width", 100)
                      .set("height", 80)
                      .set("objects", std::move(objects))
                      .take());
    const Bytes blurred = harness.filter(std::move(frame));
    for (int i = 0; i < 100 * 80; ++i) {
      const bool inside = face.contains(i % 100, i / 100);
      ASSERT_NEAR(blurred[i], inside ? 100 : bars[i], inside ? 12 : 0) << type << " " << i;
    }
  }
}

TEST_P(Filters, OfDifferentSettingsOnTwoThreadsDoNotMix) {
  const std::string source = "keenpanelsrc num-buffers=25 ! video/x-raw,width=320,height=240 ! ";
  for (const auto& [first, second] :
       {std::pair<std::string, std::string>{"keenmedian size=5", "keenmedian size=13"},
        {"keenblur size=9", "keenblur size=101"},
        {"keenconvolve preset=emboss", "keenconvolve preset=sharpen"}}) {
    const Pipeline both(text_of(source, "tee name=t ! queue ! ", first, backend(),
                                "! appsink name=other sync=false  t. ! queue ! ", second, backend(), kSink));
    EXPECT_EQ(both.pull_all(), Pipeline(source + second + " backend=cpu" + kSink).pull_all());
    for (const Bytes& expected : Pipeline(source + first + " backend=cpu" + kSink).pull_all())
      ASSERT_EQ(bytes_of(both.pull("other").get()), expected);
  }
}

KEEN_ON_CPU_AND_CUDA(Filters);

TEST(FilterErrors, NameTheirCause) {
  const auto error_from = [](const std::string& filter) {
    return Pipeline("videotestsrc num-buffers=1 ! " + filter + " ! fakesink").run();
  };
  EXPECT_THAT(error_from("keenmedian size=4"), HasSubstr("must be odd"));
  EXPECT_THAT(error_from("keenblur sigma=100"), HasSubstr("limit of 511"));
  EXPECT_THAT(error_from("keenconvolve kernel=\"1 2; 3\""), HasSubstr("kernel, row 2"));
  EXPECT_THAT(error_from("keenconvolve kernel-file=/no/such"), HasSubstr("No such file"));
  EXPECT_THAT(error_from("keeninspect ! keenblur regions=face"), HasSubstr("no record of \"face\""));
  EXPECT_THAT(
      error_from("video/x-raw,width=320 ! keeninspect ! videocrop left=100 ! keenblur regions=defect"),
      HasSubstr("before the analyser"));
  EXPECT_THAT(Pipeline("videotestsrc ! keenpitch pitch-x=3 roi-x=320 ! fakesink").run(),
              HasSubstr("outside the frame of 320x240"));
  EXPECT_THAT(
      Pipeline(
          "fakesrc sizetype=fixed sizemax=10 ! video/x-raw,format=GRAY8,width=8,height=8,framerate=1/1 ! "
          "keenpitch ! fakesink")
          .run(),
      HasSubstr("10 bytes is smaller"));
  EXPECT_THAT(
      Pipeline(
          "fakesrc ! video/x-raw,format=GRAY8,width=65536,height=16385,framerate=1/1 ! keenpitch ! fakesink")
          .run(),
      HasSubstr("2^30"));
  EXPECT_THAT(Pipeline("videotestsrc ! keenpitch backend=cuda cuda-device-id=999 ! fakesink").run(),
              HasSubstr("CUDA is not usable: "));
  Pipeline idle("videotestsrc num-buffers=1 ! keenpitch ! fakesink");
  EXPECT_EQ(idle.run(), "");
  EXPECT_THAT(idle.warnings, HasSubstr("set pitch-x or pitch-y"));
}

}  // namespace
}  // namespace keen::test
