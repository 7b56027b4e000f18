// What applications do to every element, sooner or later. The sanitizers watch these tests.
#include <gst/video/video.h>

#include <thread>

#include "common/mrc/reader.h"
#include "gst/base/formats.h"
#include "kernels/network/onnx.h"
#include "tests/elements/backends.h"
#include "tests/elements/harness.h"
#include "tests/support/cascade_files.h"
#include "tests/support/face_models.h"
#include "tests/support/temporary.h"

namespace keen::test {
namespace {

struct Kind {
  std::string line;
  /// Properties and values, any mix of which is valid.
  std::vector<std::pair<const char*, std::vector<const char*>>> choices;
  bool computes = true;
};

const Kind kSmall{
    "capsfilter caps-change-mode=delayed caps=video/x-raw,format=GRAY8,width=32,height=24",
    {{"caps",
      {"video/x-raw,format=GRAY8,width=32,height=24", "video/x-raw,format=GRAY16_LE,width=32,height=24"}}}};

class Survival : public CpuAndCuda {
 protected:
  std::vector<Kind> kinds() const {
    std::vector<Kind> all{
        {"keenpitch pitch-x=3",
         {{"pitch-x", {"1", "7.5"}}, {"pitch-y", {"0", "2.25"}}, {"roi-width", {"0", "9"}}}},
        {"keenmedian", {{"size", {"3", "5", "9", "15"}}, {"roi-height", {"0", "4"}}}},
        {"keenconvolve preset=emboss",
         {{"kernel", {"1 2 1", "1 0 -1; 2 0 -2; 1 1 -1", "1"}}, {"absolute", {"true", "false"}}}},
        {"keenblur", {{"size", {"3", "21", "99"}}, {"type", {"box", "gaussian"}}}},
        {"keeninspect",
         {{"line-scan", {"true", "false"}},
          {"span-lines", {"64", "128"}},
          {"pitch-x", {"0", "6"}},
          {"heat-map", {"true", "false"}},
          {"max-defects", {"1", "50"}}}},
        {"keentrack",
         {{"model", {"affine", "translation"}},
          {"window", {"5", "15", "31"}},
          {"levels", {"1", "8"}},
          {"max-features", {"1", "40"}},
          {"selection", {"grid", "corners"}},
          {"roi-width", {"0", "50"}}}},
        {"keencascade profile=" + profile_,
         {{"scale-factor", {"1.3", "3"}},
          {"min-size-width", {"0", "30"}},
          {"min-size-height", {"0", "30"}},
          {"turns", {"0", "30 90", "0 -45 180"}},
          {"spread-turns", {"true", "false"}},
          {"min-neighbors", {"0", "2"}}}},
        {"keenfaces threshold=0.9 model=" + folder.write("faces.onnx", random_yunet(1)),
         {{"min-size", {"10", "25"}},
          {"turns", {"0", "30 90"}},
          {"spread-turns", {"true", "false"}},
          {"roi-width", {"0", "20"}}}},
        {"keenfollow from=face assume-detector=true hold=2",
         {{"hold", {"0", "2"}}, {"roi-width", {"0", "20"}}}},
        {"keenstabilize smoothing=2",
         {{"smoothing", {"0", "1", "4"}},
          {"zoom", {"0", "100"}},
          {"edges", {"auto-zoom", "limit"}},
          {"max-zoom", {"0", "100"}},
          {"tripod", {"true", "false"}}}},
        {"keendiffuse motion=follow iterations=1", {{"depth", {"-1", "1", "2"}}, {"overlap", {"0", "2"}}}},
        {"keendiffuse iterations=1 contrast=9 noise=9",
         {{"depth", {"-1", "0", "1", "3"}},
          {"overlap", {"0", "2"}},
          {"passes", {"1", "2p", "4"}},
          {"rho", {"0", "1.5"}},
          {"mode", {"ced", "hybrid"}}}},
        {"keenoverlay", {{"labels", {"true", "false"}}}, false},
        {"keenreport location=" + folder / "report", {{"append", {"true", "false"}}}, false}};
    all.push_back({"keenarchive keep=all max-size=100000 location=" + folder / "kept",
                   {{"pass-interval", {"0", "2"}}},
                   false});
    start_gstreamer();
    // An element that is not listed above takes part with its default settings. The gate needs a controller.
    GList* factories = gst_element_factory_list_get_elements(GST_ELEMENT_FACTORY_TYPE_ANY, GST_RANK_NONE);
    for (const GList* item = factories; item; item = item->next) {
      const std::string name = GST_OBJECT_NAME(item->data);
      if (name.starts_with("keen") && name != "keengate" &&
          gst_element_factory_get_num_pad_templates(GST_ELEMENT_FACTORY(item->data)) == 2 &&
          std::ranges::none_of(
              all, [&](const Kind& kind) { return kind.line.starts_with(name + " ") || kind.line == name; }))
        all.push_back({name});
    }
    gst_plugin_feature_list_free(factories);
    if (!has_onnx()) std::erase_if(all, [](const Kind& kind) { return kind.line.starts_with("keenfaces"); });
    for (Kind& kind : all) {
      if (!kind.computes) continue;
      kind.line += backend();
      kind.choices.push_back({"backend", {GetParam().c_str(), GetParam().c_str(), "cpu"}});
      kind.choices.push_back({"threads", {"1", "2"}});
    }
    return all;
  }

  /// keensrc is there if its plugin is on the path, or KEEN_TEST_KEENAV names it.
  std::vector<Kind> sources() const {
    const std::string volume = folder / "volume.mrc";
    EXPECT_EQ(Pipeline("keenpanelsrc defects=0 num-buffers=40 ! " + kSmall.line +
                       " ! keenmrcsink location=" + volume)
                  .run(),
              "");
    std::vector<Kind> all{{"keenpanelsrc defects=0 pitch-x=6 pitch-y=5 num-buffers=4000",
                           {{"angle", {"0", "30"}}, {"seed", {"1", "2"}}}},
                          {"keenmrcsrc location=" + volume, {{"location", {"/read/only/at/the/start"}}}}};
    std::string video = "YUV4MPEG2 W32 H24 F25:1 Cmono\n";
    for (int i = 0; i < 40; ++i) video += "FRAME\n" + std::string(size_t{32} * 24, static_cast<char>(i));
    if (const char* plugin = g_getenv("KEEN_TEST_KEENAV")) {
      EXPECT_TRUE(ObjectPtr<GstPlugin>(gst_plugin_load_file(plugin, nullptr)));
    }
    if (ObjectPtr<GstElementFactory>(gst_element_factory_find("keensrc")))
      all.push_back({"keensrc location=" + folder.write("video.y4m", video), {{"loop", {"true", "false"}}}});
    return all;
  }

  TemporaryFolder folder;

 private:
  std::string profile_ = folder.write("edge.xml", kHaarFile);
};
KEEN_ON_CPU_AND_CUDA(Survival);

template <class Items>
const auto& any_of(const Items& items, Random& random) {
  return items[random.between(0, static_cast<int>(std::size(items)) - 1)];
}

/// Changes properties from another thread for as long as it lives. The elements are named e0, e1 and so on.
std::jthread change_properties(GstElement* bin, const std::vector<Kind>& chain, uint64_t seed) {
  return std::jthread([=](const std::stop_token& stop) {
    for (Random random(seed); !stop.stop_requested();
         std::this_thread::sleep_for(std::chrono::microseconds(200))) {
      const int index = random.between(0, static_cast<int>(chain.size()) - 1);
      const auto& [property, values] = any_of(chain[index].choices, random);
      const ObjectPtr<GstElement> element(gst_bin_get_by_name(GST_BIN(bin), text_of("e", index).c_str()));
      gst_util_set_object_arg(G_OBJECT(element.get()), property, any_of(values, random));
    }
  });
}

std::string line_of(const std::vector<Kind>& chain) {
  std::string line;
  for (size_t i = 0; i < chain.size(); ++i) line += text_of(i > 0 ? " ! " : "", chain[i].line, " name=e", i);
  return line;
}

/// A pattern with noise, in a buffer that ends with its last row and may have odd strides and offsets.
BufferPtr random_frame(GstVideoInfo info, Random& random) {
  const VideoFormat format{info};
  const bool padded = random.one_in(2);
  for (int i = 0, end = 0; padded && i < format.plane_count(); ++i) {
    const Plane shape = format.shape(i);
    info.offset[i] = end + random.between(0, 9);
    info.stride[i] = shape.row_bytes() + random.between(0, 9);
    info.size = end = static_cast<int>(info.offset[i]) + info.stride[i] * shape.height;
  }
  Bytes bytes(info.size);
  const int mask = info.finfo->depth[0] == 10 && format.shift() == 0 ? 3 : 255;
  for (size_t i = 0; i < bytes.size(); ++i)
    bytes[i] =
        (i % info.stride[0] / 4 % 3 * 60 + i / info.stride[0] / 3 % 2 * 70 + random.between(0, 40)) & mask;
  BufferPtr frame = buffer_of(bytes);
  if (padded) {
    gst_buffer_add_video_meta_full(frame.get(), GST_VIDEO_FRAME_FLAG_NONE, info.finfo->format, info.width,
                                   info.height, format.plane_count(), info.offset, info.stride);
  }
  return frame;
}

TEST_P(Survival, RandomChainsGiveEveryFrameThroughChangesAndFlushes) {
  const std::vector<Kind> all = kinds();
  const std::vector<std::string> formats = filtered_formats();
  for (int seed = 0; seed < 60; ++seed) {
    Random random(seed);
    std::vector<Kind> chain{all[seed % all.size()]};
    for (int more = random.between(1, 3); more > 0; --more) chain.push_back(any_of(all, random));
    // A follower rightly refuses frames whose faces a stabiliser has taken off, so it goes before that.
    const auto is = [](const char* name) {
      return [=](const Kind& kind) { return kind.line.starts_with(name); };
    };
    std::stable_partition(std::ranges::find_if(chain, is("keenstabilize")), chain.end(), is("keenfollow"));
    const Harness harness(line_of(chain), "video/x-raw,format=GRAY8,width=8,height=8,framerate=0/1");
    const std::jthread changer = change_properties(harness.get()->element, chain, seed);
    guint pushed = 0;
    for (int part = 0; part < 4; ++part) {
      const int maximum = random.one_in(4) ? 3 : 130;
      const GstVideoFormat format = gst_video_format_from_string(any_of(formats, random).c_str());
      GstVideoInfo info;
      gst_video_info_set_format(&info, format, random.between(1, maximum), random.between(1, maximum));
      gst_harness_set_src_caps(harness.get(), gst_video_info_to_caps(&info));
      for (int frames = random.between(1, 10); frames > 0; --frames, ++pushed) {
        BufferPtr frame = random_frame(info, random);
        if (!random.one_in(3)) frame->pts = pushed * GST_MSECOND;
        ASSERT_EQ(gst_harness_push(harness.get(), frame.release()), GST_FLOW_OK)
            << seed << ": " << line_of(chain);
      }
      if (part != 1) continue;
      gst_harness_push_event(harness.get(), gst_event_new_flush_start());
      gst_harness_push_event(harness.get(), gst_event_new_flush_stop(TRUE));
      pushed = gst_harness_buffers_received(harness.get());
    }
    EXPECT_TRUE(gst_harness_push_event(harness.get(), gst_event_new_eos()));
    EXPECT_EQ(gst_harness_buffers_received(harness.get()), pushed) << seed << ": " << line_of(chain);
  }
}

TEST_P(Survival, SeeksWhilePlaying) {
  std::vector<Kind> chain = kinds();
  for (Kind& kind : chain)
    std::erase_if(kind.choices, [](const auto& choice) { return choice.first == std::string("depth"); });
  Random random(1);
  chain.insert(chain.begin(), {{}, kSmall});
  for (const Kind& source : sources()) {
    chain[0] = source;
    const Pipeline pipeline(line_of(chain) + kSink + " max-buffers=2");
    ASSERT_TRUE(pipeline.pull());
    const std::jthread changer = change_properties(pipeline.get(), chain, 1);
    for (int round = 0; round < 30; ++round) {
      const GstClockTime time = random.between(0, 5) * GST_SECOND / 5;
      ASSERT_TRUE(gst_element_seek_simple(pipeline.get(), GST_FORMAT_TIME,
                                          GstSeekFlags(GST_SEEK_FLAG_FLUSH | GST_SEEK_FLAG_ACCURATE),
                                          static_cast<gint64>(time)));
      if (random.one_in(3)) continue;
      const BufferPtr frame = pipeline.pull();
      ASSERT_TRUE(frame) << source.line;
      EXPECT_EQ(frame->pts, time) << source.line;
    }
  }
}

TEST(SinkSurvival, TakesAnyStrideAndKeepsWhatFollowsAFlush) {
  const TemporaryFolder folder;
  for (int seed = 0; seed < 20; ++seed) {
    Random random(seed);
    const Harness harness("keenmrcsink location=" + folder / "out.mrc",
                          "video/x-raw,format=GRAY8,width=8,height=8,framerate=0/1");
    GstVideoInfo info;
    int slices = 0;
    for (int part = 0; part < 3; ++part) {
      gst_harness_push_event(harness.get(), gst_event_new_flush_start());
      gst_harness_push_event(harness.get(), gst_event_new_flush_stop(TRUE));
      gst_video_info_set_format(&info, random.one_in(2) ? GST_VIDEO_FORMAT_GRAY8 : GST_VIDEO_FORMAT_GRAY16_LE,
                                random.between(1, 40), random.between(1, 40));
      gst_harness_set_src_caps(harness.get(), gst_video_info_to_caps(&info));
      slices = random.between(1, 5);
      for (int i = 0; i < slices; ++i)
        ASSERT_EQ(gst_harness_push(harness.get(), random_frame(info, random).release()), GST_FLOW_OK);
    }
    ASSERT_TRUE(gst_harness_push_event(harness.get(), gst_event_new_eos()));
    EXPECT_EQ(mrc::Reader(folder / "out.mrc").header().size, (std::array{info.width, info.height, slices}));
  }
}

TEST_P(Survival, AThousandStartsAndStops) {
  const auto fed_by = [](const Kind& source) { return source.line + " ! " + kSmall.line + " ! "; };
  // The inspector comes first, where it finds the pattern at once. After the filters it would search each
  // frame.
  std::vector<Kind> chain = kinds();
  std::stable_partition(chain.begin(), chain.end(),
                        [](const Kind& kind) { return kind.line.starts_with("keeninspect"); });
  std::string line = fed_by(sources()[0]) + line_of(chain) + kSink + " max-buffers=1 ";
  for (const Kind& source : sources()) line += fed_by(source) + "keenmrcsink location=" + folder / "out.mrc ";
  const Pipeline pipeline(line);
  const int cycles = g_getenv("KEEN_TEST_CYCLES") ? std::atoi(g_getenv("KEEN_TEST_CYCLES")) : 1000;
  for (int cycle = 0; cycle < cycles; ++cycle) {
    pipeline.set_state(GST_STATE_PLAYING);
    if (cycle % 4 == 0) {
      ASSERT_TRUE(pipeline.pull()) << cycle;
    }
    ASSERT_EQ(gst_element_set_state(pipeline.get(), cycle % 2 ? GST_STATE_NULL : GST_STATE_READY),
              GST_STATE_CHANGE_SUCCESS);
  }
}

TEST_P(Survival, NoPoolIsMadeForAQueryThatComesWhileStopping) {
  const char* caps = "video/x-raw,format=GRAY8,width=8,height=8,framerate=0/1";
  const Harness harness("keenmedian" + backend(), caps);
  const auto is_answered = [&] {
    const MiniPtr<GstQuery> query(gst_query_new_allocation(CapsPtr(gst_caps_from_string(caps)).get(), TRUE));
    return gst_pad_query(ObjectPtr<GstPad>(gst_pad_get_peer(harness.get()->srcpad)).get(), query.get());
  };
  EXPECT_TRUE(is_answered());
  gst_harness_push_event(harness.get(), gst_event_new_flush_start());
  EXPECT_FALSE(is_answered());
}

TEST_P(Survival, ABufferSmallerThanItsCapsIsAnError) {
  std::vector<std::string> lines{"keenmrcsink location=" + folder / "out.mrc"};
  for (const Kind& kind : kinds()) {
    if (kind.computes) lines.push_back(kind.line + " ! fakesink");
  }
  for (const std::string& line : lines) {
    Pipeline pipeline("appsrc name=in caps=video/x-raw,format=GRAY8,width=64,height=48,framerate=0/1 ! " +
                      line);
    gst_app_src_push_buffer(GST_APP_SRC(pipeline["in"]), buffer_of(Bytes(64 * 48 - 1)).release());
    EXPECT_THAT(pipeline.run(), HasSubstr("smaller than")) << line;
  }
}

}  // namespace
}  // namespace keen::test
