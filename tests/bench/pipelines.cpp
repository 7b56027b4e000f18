// Real pipelines of 4K GRAY8 on a GPU, beside the copy ceilings of the same run.
#include <cstdio>
#include <future>

#include "kernels/follow/finder.h"
#include "kernels/follow/frame.h"
#include "kernels/panel/panel.h"
#include "tests/bench/stream.h"
#include "tests/bench/vision.h"
#include "tests/support/executors.h"
#include "tests/support/footage.h"

namespace keen::bench {
namespace {

Image panel(int width, int height, int defects) {
  Image drawn(width, height);
  draw_panel({}, 0, plant_defects({.defects = defects}, 0, width, height), drawn.plane());
  return drawn;
}

const Plane& usual_frame() {
  static const Image image = panel(3840, 2160, 3);
  return image.plane();
}

using Reading = TimedStream::Reading;
const std::string kPitch = "keenpitch pitch-x=24.3 backend=cuda";

void time_many_at_once(double alone) {
  constexpr int kStreams = 16;
  constexpr int kFrames = 300;
  std::printf("ceiling over as much host memory as 16 pipelines use: %.0f us\n",
              copy_ceiling(true, true, usual_frame().span_bytes(), size_t{5} * kStreams));
  std::vector<std::unique_ptr<TimedStream>> streams(kStreams);
  for (auto& stream : streams)
    stream = std::make_unique<TimedStream>(kPitch, std::vector{usual_frame()}, Reading::pages);
  const auto all_send = [&](int frames, Reading reading) {
    std::vector<std::future<double>> running;
    for (auto& stream : streams) {
      stream->set_reading(reading);
      stream->digest = 0;
      running.push_back(std::async(std::launch::async, [&stream, frames] { return stream->send(frames); }));
    }
    for (auto& one : running) one.get();
  };
  all_send(TimedStream::kWarmUp, Reading::pages);  // the pools grow when frames queue for the bus
  const auto start = Clock::now();
  all_send(kFrames, Reading::pages);
  const double together = microseconds(Clock::now() - start) / (kStreams * kFrames);
  all_send(20, Reading::all);
  TimedStream single("keenpitch pitch-x=24.3 backend=cpu", {usual_frame()}, Reading::all);
  single.digest = 0;
  single.send(20);
  const bool same = std::all_of(streams.begin(), streams.end(),
                                [&](const auto& stream) { return stream->digest == single.digest; });
  std::printf("16 pipelines: %.0f us a frame, %.2fx the throughput of one; bytes %s\n", together,
              alone / together, same ? "the same" : "DIFFER");
  if (!same) throw Error(Fault::gpu, "pipelines disagree");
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
    TimedStream pooled(chain, frames);
    const double rate = pooled.send(1500);
    pooled.send(200, std::chrono::milliseconds(2));
    std::printf("1080p, %s: %.0f us a frame, %.0f staged; a lone frame takes %.0f\n", name, rate,
                TimedStream(chain, frames, Reading::none, TimedStream::Source::own_pool).send(500),
                pooled.latency(0.5));
  }
}

/// The same frames. It needs YuNet.
void time_faces() {
  const std::vector<VisionCase> cases = vision_cases();
  const VisionCase& faces = *std::ranges::find(cases, "cascade face 1080p", &VisionCase::name);
  const std::vector frames{faces.frames()[0].plane(), faces.frames()[1].plane()};
  for (const int threads : {1, 8}) {
    std::printf(
        "1080p, keenfaces on up to %d threads: %.0f us\n", threads,
        TimedStream(text_of("keenfaces post-messages=false backend=cpu threads=", threads), frames).send(30));
  }
  const std::string element = "keenfaces post-messages=false backend=cuda";
  TimedStream pooled(element, frames);
  const double rate = pooled.send(1500);
  pooled.send(200, std::chrono::milliseconds(2));
  std::printf("1080p, keenfaces: %.0f us a frame, %.0f on the device; a lone frame takes %.0f\n", rate,
              TimedStream(element, frames, Reading::none, TimedStream::Source::device).send(1500),
              pooled.latency(0.5));
}

void time_all() {
  const size_t bytes = usual_frame().span_bytes();
  const double upload = copy_ceiling(true, false, bytes);
  const double both = copy_ceiling(true, true, bytes);
  std::printf("ceilings: upload %.0f us, download %.0f, both overlapped %.0f\n", upload,
              copy_ceiling(false, true, bytes), both);
  const double one = TimedStream(kPitch, std::vector{usual_frame()}, Reading::pages).send(1500);
  const double three =
      TimedStream(kPitch + " ! " + kPitch + " ! " + kPitch, std::vector{usual_frame()}, Reading::pages)
          .send(1500);
  std::printf("host, keenpitch, host: %.0f us, %.2fx the round trip\n", one, one / both);
  std::printf("three filters: %.0f us, %.2fx one\n", three, three / one);
  time_many_at_once(one);
  for (const std::string element : {"keenpitch pitch-x=24.3", "keeninspect post-messages=false"}) {
    for (const char* backend : {"cuda", "cpu", "auto"}) {
      TimedStream live(element + " backend=" + backend, {usual_frame()},
                       element.starts_with("keenpitch") ? Reading::pages : Reading::none);
      live.send(400, std::chrono::milliseconds(5));
      std::printf("latency at 200 frames a second, %s %s: p50 %.0f us, p99 %.0f\n",
                  element.substr(0, element.find(' ')).c_str(), backend, live.latency(0.5),
                  live.latency(0.99));
    }
  }
}

/// The variance test, ferns and nearest examples at every scale, from a frame on the GPU to places on the
/// host.
void time_search(const Image& with_object, const SubpixelBox& object, const Image& without) {
  constexpr int kSearches = 300;
  const Executor executor = test::first_gpu();
  DeviceArray<> memory;
  LumaReader reader;
  ImagePyramid pyramid;
  const auto read = [&](const Plane& frame) {
    reader.submit(executor, {frame}, pyramid.luma);
    pyramid.rebuild(executor, pyramid_levels_for(frame.bounds()));
  };
  ObjectFinder finder(1);
  read(test::placed(executor, with_object.plane(), memory));
  finder.learn(executor, pyramid, object, {});
  const Plane frame = test::placed(executor, without.plane(), memory);
  std::vector<double> times(kSearches);
  for (double& time : times) {
    const auto start = Clock::now();
    read(frame);
    finder.search(executor, pyramid, object, true);
    time = microseconds(Clock::now() - start);
  }
  std::printf("the search alone, on the device: %.0f us\n", quantile_of(times, 0.5, std::identity()));
}

/// Frames that sway to and fro, so that each follows from the one before.
void time_motion() {
  const auto time = [](const std::string& element, const std::vector<Image>& frames) {
    std::vector<Plane> planes;
    for (const size_t i : {0, 1, 2, 1}) planes.push_back(frames[i].plane());
    for (const TimedStream::Source source : {TimedStream::Source::pool, TimedStream::Source::device}) {
      TimedStream stream(element + " backend=cuda", planes, TimedStream::Reading::none, source);
      std::printf("%s, %s: %.0f us\n", element.c_str(),
                  source == TimedStream::Source::pool ? "from the host" : "on the device", stream.send(300));
    }
  };
  const SubpixelBox object{{900.5, 500.5}, {100, 100}};
  // Drawing takes longer than timing, so each frame has a thread.
  const auto swaying = [](const auto& draw) {
    std::vector<std::future<Image>> drawn;
    for (const double sway : {0, 3, 7}) drawn.push_back(std::async(std::launch::async, draw, sway));
    std::vector<Image> frames;
    frames.reserve(drawn.size());
    for (std::future<Image>& frame : drawn) frames.push_back(frame.get());
    return frames;
  };
  const std::vector small = swaying([&](double sway) {
    return test::footage(1920, 1080, SubpixelBox{object.centre + Vec2{sway, 0}, object.size});
  });
  const std::vector large = swaying([](double sway) {
    return test::footage(3840, 2160, {}, {sway, sway / 2});
  });
  time("keenfollow box=851,451,100,100 post-messages=false", small);
  // The object is gone after the first frame, so every frame is searched at every scale.
  const Image empty = test::footage(1920, 1080, {});
  TimedStream lost("keenfollow box=851,451,100,100 post-messages=false backend=cuda", {small[0].plane()});
  lost.set_pictures({empty.plane()});
  lost.send(20);
  std::printf("keenfollow, searching the whole frame, from the host: %.0f us\n", lost.send(300));
  time_search(small[0], object, empty);
  time("keenstabilize", large);
  time("keendiffuse", small);
}

}  // namespace
}  // namespace keen::bench

int main(int argc, char** argv) try {
  keen::test::start_gstreamer();
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  const std::string only = argc > 1 ? argv[1] : "";
  if (only.empty() || only == "--vision") keen::bench::time_vision();
  if (only == "--faces") keen::bench::time_faces();
  if (only.empty() || only == "--motion") keen::bench::time_motion();
  if (only.empty() || only == "--4k") keen::bench::time_all();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
