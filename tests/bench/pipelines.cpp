// Real pipelines of 4K GRAY8 on a GPU, beside the copy ceilings of the same run.
//
// The producer stands for a camera that writes into the pool by DMA: each buffer is drawn once, and mapped
// for writing again for every frame, so that it is uploaded again. The sink maps every frame and reads a
// byte of every page. Drawing and summing 8 MB on one core would time that core, and not the pipeline.
#include <gst/video/video.h>

#include <chrono>
#include <cstdio>
#include <cstring>
#include <future>
#include <thread>

#include "common/error.h"
#include "common/gpu/host_bytes.h"
#include "common/gpu/stream_pool.h"
#include "kernels/panel/panel.h"
#include "tests/bench/vision.h"
#include "tests/support/pipeline.h"

namespace keen::bench {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kWarmUp = 40;

double microseconds(Clock::duration span) { return std::chrono::duration<double, std::micro>(span).count(); }

Image panel(int width, int height, int defects) {
  Image drawn(width, height);
  draw_panel({}, 0, plant_defects({.defects = defects}, 0, width, height), drawn.plane());
  return drawn;
}

const Plane& usual_frame() {
  static const Image image = panel(3840, 2160, 3);
  return image.plane();
}

/// Through a ring of `frames` host frames each way.
double copy_ceiling(bool up, bool down, size_t frames = 4, size_t bytes = usual_frame().span_bytes()) {
  const gpu::StreamPool streams(gpu::open_device(0));
  gpu::HostBytes host(2 * frames * bytes);
  std::memset(host.data(), 1, host.size());
  host.pin(streams.device());
  const gpu::Allocation memory = gpu::allocate(streams.device(), 2 * bytes);
  auto* device = static_cast<uint8_t*>(memory.get());
  constexpr int kCopies = 400;
  const auto start = Clock::now();
  for (size_t i = 0; i < kCopies; ++i) {
    if (up) streams.upload.copy({device, host.data() + i % frames * bytes, bytes});
    if (down) streams.download.copy({host.data() + (frames + i % frames) * bytes, device + bytes, bytes});
  }
  streams.upload.wait();
  streams.download.wait();
  return microseconds(Clock::now() - start) / kCopies;
}

class Stream {
 public:
  enum class Reading { none, pages, all };

  Stream(const std::string& chain, Reading reading, bool use_pool = true,
         std::vector<Plane> pictures = {usual_frame()})
      : pipeline_(
            chain +
            " ! fakesink name=out sync=false async=false signal-handoffs=true enable-last-sample=false"),
        reading_(reading),
        pictures_(std::move(pictures)) {
    const Plane& picture = pictures_[0];
    g_signal_connect(pipeline_["out"], "handoff", G_CALLBACK(arrive), this);
    const ObjectPtr<GstPad> first(gst_bin_find_unlinked_pad(GST_BIN(pipeline_.get()), GST_PAD_SINK));
    gst_pad_link_full(pad_.get(), first.get(), GST_PAD_LINK_CHECK_NOTHING);
    gst_pad_set_active(pad_.get(), TRUE);
    pipeline_.set_state(GST_STATE_PLAYING);
    const CapsPtr caps(gst_caps_from_string(
        text_of("video/x-raw,format=GRAY8,framerate=0/1,width=", picture.width, ",height=", picture.height)
            .c_str()));
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    for (GstEvent* event : {gst_event_new_stream_start("bench"), gst_event_new_caps(caps.get()),
                            gst_event_new_segment(&segment)}) {
      gst_pad_push_event(pad_.get(), event);
    }
    const MiniPtr<GstQuery> query(gst_query_new_allocation(caps.get(), TRUE));
    gst_pad_peer_query(pad_.get(), query.get());
    GstBufferPool* pool = nullptr;
    if (gst_query_get_n_allocation_pools(query.get()) == 0) throw Error(Fault::gpu, pipeline_.run());
    if (use_pool) gst_query_parse_nth_allocation_pool(query.get(), 0, &pool, nullptr, nullptr, nullptr);
    pool_.reset(pool ? pool : gst_buffer_pool_new());
    // The pool gives its buffers out in turn, so each keeps its picture.
    const guint buffers = 5 * pictures_.size();
    GstStructure* config = gst_buffer_pool_get_config(pool_.get());
    gst_buffer_pool_config_set_params(config, caps.get(), picture.span_bytes(), buffers, buffers);
    gst_buffer_pool_set_config(pool_.get(), config);
    gst_buffer_pool_set_active(pool_.get(), TRUE);
    send(kWarmUp);
  }
  ~Stream() {
    pipeline_.set_state(GST_STATE_NULL);
    gst_buffer_pool_set_active(pool_.get(), FALSE);
  }

  /// Microseconds a frame, until the last has arrived.
  double send(int frames, std::chrono::microseconds interval = {}) {
    latencies.clear();
    const auto start = Clock::now();
    for (int i = 0; i < frames; ++i) {
      std::this_thread::sleep_until(start + i * interval);
      if (gst_pad_push(pad_.get(), next_frame()) != GST_FLOW_OK) throw Error(Fault::gpu, pipeline_.run());
    }
    gst_pad_peer_query(pad_.get(), MiniPtr<GstQuery>(gst_query_new_drain()).get());
    return microseconds(Clock::now() - start) / frames;
  }

  void set_reading(Reading reading) { reading_ = reading; }

  std::vector<double> latencies;
  size_t digest = 0;

 private:
  GstBuffer* next_frame() {
    const Plane& picture = pictures_[sent_++ % pictures_.size()];
    GstBuffer* frame = nullptr;
    gst_buffer_pool_acquire_buffer(pool_.get(), &frame, nullptr);
    GstMapInfo map;
    gst_buffer_map(frame, &map, GST_MAP_WRITE);
    if (std::memcmp(map.data, picture.data, 64) != 0)
      std::memcpy(map.data, picture.data, picture.span_bytes());
    gst_buffer_unmap(frame, &map);
    frame->dts = Clock::now().time_since_epoch().count();
    return frame;
  }

  static void arrive(GstElement* /*sink*/, GstBuffer* frame, GstPad* /*pad*/, Stream* self) {
    GstMapInfo map;
    if (self->reading_ != Reading::none && gst_buffer_map(frame, &map, GST_MAP_READ)) {
      for (size_t i = 0; i < map.size; i += 4096) self->digest += map.data[i];
      if (self->reading_ == Reading::all)
        self->digest += std::hash<std::string_view>()({reinterpret_cast<char*>(map.data), map.size});
      gst_buffer_unmap(frame, &map);
    }
    self->latencies.push_back(microseconds(Clock::now().time_since_epoch() - Clock::duration(frame->dts)));
  }

  test::Pipeline pipeline_;
  Reading reading_;
  std::vector<Plane> pictures_;
  size_t sent_ = 0;
  ObjectPtr<GstPad> pad_{GST_PAD(gst_object_ref_sink(gst_pad_new("src", GST_PAD_SRC)))};
  ObjectPtr<GstBufferPool> pool_;
};

using Reading = Stream::Reading;
const std::string kPitch = "keenpitch pitch-x=24.3 backend=cuda";
const std::string kInspect = "keeninspect post-messages=false backend=cuda";

void time_many_at_once(double alone) {
  constexpr int kStreams = 16;
  constexpr int kFrames = 300;
  std::printf("ceiling over as much host memory as 16 pipelines use: %.0f us\n",
              copy_ceiling(true, true, size_t{5} * kStreams));
  std::vector<std::unique_ptr<Stream>> streams(kStreams);
  for (auto& stream : streams) stream = std::make_unique<Stream>(kPitch, Reading::pages);
  const auto all_send = [&](int frames, Reading reading) {
    std::vector<std::future<double>> running;
    for (auto& stream : streams) {
      stream->set_reading(reading);
      stream->digest = 0;
      running.push_back(std::async(std::launch::async, [&stream, frames] { return stream->send(frames); }));
    }
    for (auto& one : running) one.get();
  };
  all_send(kWarmUp, Reading::pages);  // the pools grow when frames queue for the bus
  const auto start = Clock::now();
  all_send(kFrames, Reading::pages);
  const double together = microseconds(Clock::now() - start) / (kStreams * kFrames);
  all_send(20, Reading::all);
  Stream single("keenpitch pitch-x=24.3 backend=cpu", Reading::all);
  single.digest = 0;
  single.send(20);
  const bool same = std::all_of(streams.begin(), streams.end(),
                                [&](const auto& stream) { return stream->digest == single.digest; });
  std::printf("16 pipelines: %.0f us a frame, %.2fx the throughput of one; bytes %s\n", together,
              alone / together, same ? "the same" : "DIFFER");
  if (!same) throw Error(Fault::gpu, "pipelines disagree");
}

void time_line_camera() {
  // Whole cells down the frame, so that copies of it join into one web.
  Image clean(8192, 512);
  draw_panel({.pitch_y = 512.0 / 27}, 0, {}, clean.plane());
  const Image faulty = panel(8192, 512, 3);
  const double upload = copy_ceiling(true, false, 4, clean.plane().span_bytes());
  const auto time = [&](const char* what, const char* settings, const Image& frame) {
    const double taken = Stream(kInspect + settings, Reading::none, true, {frame.plane()}).send(1500);
    std::printf("8192x512, %s%s: %.0f us, %.0f%% of the upload rate\n", what, settings, taken,
                100 * upload / taken);
  };
  time("clean", "", clean);
  time("three defects", "", faulty);
  time("clean", " line-scan=true", clean);
  time("clean", " line-scan=true span-lines=512", clean);
  time("clean", " line-scan=true span-lines=1024", clean);
}

/// Two frames of video in turn, from the pool and from a source that ignores it.
void time_vision() {
  const std::vector<VisionCase> cases = vision_cases();
  const VisionCase& faces = *std::ranges::find(cases, "cascade face 1080p", &VisionCase::name);
  const std::vector frames{faces.frames()[0].plane(), faces.frames()[1].plane()};
  const std::string track = "keentrack backend=cuda",
                    cascade = "keencascade post-messages=false backend=cuda profile=" + faces.profile;
  for (const auto& [name, chain] : {std::pair{"keentrack", track},
                                    {"keencascade", cascade},
                                    {"keentrack ! keencascade", text_of(track, " ! ", cascade)}}) {
    Stream pooled(chain, Reading::none, true, frames);
    const double rate = pooled.send(1500);
    pooled.send(200, std::chrono::milliseconds(2));
    std::sort(pooled.latencies.begin(), pooled.latencies.end());
    std::printf("1080p, %s: %.0f us a frame, %.0f staged; a lone frame takes %.0f\n", name, rate,
                Stream(chain, Reading::none, false, frames).send(500), pooled.latencies.at(100));
  }
}

void time_all() {
  const double upload = copy_ceiling(true, false);
  const double both = copy_ceiling(true, true);
  std::printf("ceilings: upload %.0f us, download %.0f, both overlapped %.0f\n", upload,
              copy_ceiling(false, true), both);
  const double one = Stream(kPitch, Reading::pages).send(1500);
  const double three = Stream(kPitch + " ! " + kPitch + " ! " + kPitch, Reading::pages).send(1500);
  const double inspect = Stream(kInspect, Reading::none).send(1500);
  std::printf("host, keenpitch, host: %.0f us, %.2fx the round trip\n", one, one / both);
  std::printf("three filters: %.0f us, %.2fx one\n", three, three / one);
  std::printf("host, keeninspect: %.0f us, %.0f%% of the upload rate\n", inspect, 100 * upload / inspect);
  std::printf("host, keeninspect, staged: %.0f us\n", Stream(kInspect, Reading::none, false).send(300));
  time_many_at_once(one);
  for (const std::string element : {"keenpitch pitch-x=24.3", "keeninspect post-messages=false"}) {
    for (const char* backend : {"cuda", "cpu", "auto"}) {
      Stream live(element + " backend=" + backend,
                  element.starts_with("keenpitch") ? Reading::pages : Reading::none);
      live.send(400, std::chrono::milliseconds(5));
      std::sort(live.latencies.begin(), live.latencies.end());
      std::printf("latency at 200 frames a second, %s %s: p50 %.0f us, p99 %.0f\n",
                  element.substr(0, element.find(' ')).c_str(), backend, live.latencies.at(200),
                  live.latencies.at(396));
    }
  }
}

}  // namespace
}  // namespace keen::bench

int main(int argc, char** argv) try {
  keen::test::start_gstreamer();
  const std::string only = argc > 1 ? argv[1] : "";
  if (only.empty() || only == "--line-camera") keen::bench::time_line_camera();
  if (only.empty() || only == "--vision") keen::bench::time_vision();
  if (only.empty() || only == "--4k") keen::bench::time_all();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
