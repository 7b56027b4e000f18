// The inspector's speed. Arguments name the parts to run: cpu, threads, stalls, learning, scale, gpu, bus,
// features, features-gpu.
#include <cstdio>
#include <filesystem>
#include <future>
#include <map>

#include "kernels/inspect/inspector.h"
#include "kernels/inspect/score/pitch/pitch.h"
#include "kernels/inspect/score/template/template.h"
#include "kernels/inspect/score/texture/texture.h"
#include "tests/bench/stream.h"
#include "tests/support/material.h"

namespace keen::bench {
namespace {

using Frames = std::vector<Image>;

LumaSource source_of(const Plane& plane) {
  return {plane, plane.channels == 3, {0, plane.channels / 3, plane.channels - 1}};
}

Executor on_threads(int count) { return Executor::cpu(default_simd_level(), count); }

template <class Draw>
Frames drawn(int count, Draw draw) {
  std::vector<std::future<Image>> drawing(count);
  for (int i = 0; i < count; ++i) drawing[i] = std::async(std::launch::async, draw, i);
  Frames frames;
  for (auto& frame : drawing) frames.push_back(frame.get());
  return frames;
}

/// What suits one method.
struct Material {
  const Method* method;
  int width = 1920, height = 1080;
  bool colour = false;
  Features features = Features::off;

  std::string name() const { return text_of(method->name, features == Features::on ? " and features" : ""); }
  Image draw(int frame, int defects = 0) const {
    // Whole cells down the frame, so that frames join into one web.
    const PanelSpec spec{.pitch_y = height / std::round(height / 18.7), .part = method == &kTemplateMethod};
    Image image = method == &kTextureMethod ? test::paper(width, height, frame)
                                            : test::panel(spec, width, height, 8, frame);
    Random random(frame);
    for (int i = 0; i < defects; ++i) {
      test::add(image,
                {random.between(width / 4, 3 * width / 4), random.between(height / 4, 3 * height / 4),
                 random.between(2, 8), random.between(2, 8)},
                -60);
    }
    return colour ? test::in_colour(image) : std::move(image);
  }
  Frames frames(int defects = 3) const {
    return drawn(3, [&](int i) { return draw(10 + i, defects); });
  }
  Frames good_frames(int count) const {
    return drawn(count, [&](int i) { return draw(i); });
  }
  InspectSettings taught(const Executor& executor, const Frames& good) const {
    Teacher teacher;
    Inspector inspector;
    for (const Image& image : good)
      inspector.inspect(executor, source_of(image.plane()), {.teacher = &teacher});
    return {.recipe = std::make_shared<const Recipe>(
                teacher.teach(executor, {.method = method, .features = features}).recipe)};
  }
  InspectSettings taught() const { return taught(on_threads(0), good_frames(6)); }
  /// Only a part must be taught.
  InspectSettings settings() const {
    return method == &kTemplateMethod || features == Features::on ? taught()
                                                                  : InspectSettings{.method = method};
  }
};

const Method* const kMethods[] = {&kPitchMethod, &kTextureMethod, &kTemplateMethod};

struct Times {
  double first = 0, median = 0, worst = 0;  ///< in microseconds; the last two are of the later frames
  int failed = 0, measured_again = 0;
};

/// The frames go round. Each time is the least of three like runs, which takes out the system's own pauses.
Times time_frames(const Executor& executor, const Frames& frames, const InspectSettings& settings,
                  int count = 24) {
  std::vector<DeviceArray<>> memory(frames.size());
  std::vector<Plane> placed;
  for (const Image& frame : frames) {
    placed.push_back(memory[placed.size()].plane_like(executor, frame.plane()));
    executor.upload(copy_between(frame.plane(), placed.back()));
  }
  std::vector<double> spans(count, HUGE_VAL);
  Times times;
  for (int run = 0; run < 3; ++run) {
    Inspector inspector;
    times = {};
    for (int i = 0; i < count; ++i) {
      const auto start = Clock::now();
      const Inspection& found = inspector.inspect(executor, source_of(placed[i % placed.size()]), settings);
      spans[i] = std::min(spans[i], microseconds(Clock::now() - start));
      times.failed += found.verdict == Verdict::fail;
      times.measured_again += inspector.take_learning_cause() && i > 0;
    }
  }
  times.first = spans[0];
  spans.erase(spans.begin());
  times.median = median_of(spans, std::identity()), times.worst = std::ranges::max(spans);
  return times;
}

void time_one_core() {
  for (const Method* method : kMethods) {
    const auto time = [&](const Material& material) {
      return time_frames(on_threads(1), material.frames(), material.settings()).median;
    };
    const double grey = time({method}), colour = time({.method = method, .colour = true});
    std::printf("one core, 1080p, %s: %.0f us; in colour %.0f, %.2fx\n", method->name, grey, colour,
                colour / grey);
  }
}

void time_threads() {
  for (const Method* method : kMethods) {
    const Material material{method, 3840, 2160};
    const Frames frames = material.frames();
    const InspectSettings settings = material.settings();
    const double one = time_frames(on_threads(1), frames, settings, 8).median,
                 all = time_frames(on_threads(0), frames, settings, 60).median;
    std::printf("4K, %s: %.0f us on one thread, %.0f on %d, %.1fx\n", method->name, one, all,
                Workers(0).count(), one / all);
  }
}

Image repainted(Image image, const std::function<double(int)>& value) {
  test::repaint(image, image.plane().bounds(), [&](int, int, int old) { return value(old); });
  return image;
}

void time_stalls() {
  for (const Method* method : kMethods) {
    const Material material{method};
    const std::pair<const char*, std::function<Image(int)>> troubles[] = {
        {"a plain belt", [&](int i) { return test::panel({.pitch_x = 0, .pitch_y = 0}, 1920, 1080, 8, i); }},
        {"a rough belt", [&](int i) { return test::paper(1920, 1080, 50 + i); }},
        {"flicker",
         [&](int i) { return repainted(material.draw(i), [=](int old) { return old * (0.3 + 0.25 * i); }); }},
        {"all defects", [&](int i) {
           Random random(i);
           return repainted(material.draw(i), [&](int old) { return old + (random.one_in(20) ? 60 : 0); });
         }}};
    std::map<std::string, InspectSettings> ways{{"recipe", material.taught()}};
    if (method != &kTemplateMethod) {
      ways.emplace("relearn=never", InspectSettings{.relearn = false, .method = method});
      ways.emplace("relearn=auto", InspectSettings{.method = method});
    }
    for (const auto& [trouble, draw] : troubles) {
      // Two frames in three are good, so that the median is a good one's.
      const Frames frames =
          drawn(15, [&, &draw = draw](int i) { return i % 3 == 2 ? draw(i / 3) : material.draw(20 + i); });
      for (const auto& [way, settings] : ways) {
        const Times times = time_frames(on_threads(1), frames, settings, 15);
        std::printf("%s, %s, %s: worst %.0f us, %.1fx the median; %d failed, %d measured again\n",
                    method->name, way.c_str(), trouble, times.worst, times.worst / times.median, times.failed,
                    times.measured_again);
      }
    }
  }
}

void time_learning() {
  const auto time = [](const char* what, const Frames& frames) {
    const Times times = time_frames(on_threads(1), frames, {}, 4);
    std::printf("the first frame of %s, untaught: %.0f us, %.1f later frames\n", what, times.first,
                times.first / times.median);
  };
  time("a panel", Material{&kPitchMethod}.frames());
  time("a weave", drawn(3, [](int i) { return test::weave(1920, 1080, i); }));
  for (const Method* method : kMethods) {
    for (const bool colour : {false, true}) {
      const Material material{.method = method, .colour = colour};
      const Frames good = material.good_frames(30);
      const auto start = Clock::now();
      material.taught(on_threads(1), good);
      std::printf("teaching %s from thirty %s frames: %.1f s\n", method->name, colour ? "colour" : "grey",
                  microseconds(Clock::now() - start) / 1e6);
    }
  }
}

void time_scale() {
  for (const Method* method : kMethods) {
    const Material small{method, 960, 540}, large{method, 3040, 1704};
    const InspectSettings settings = large.settings();
    const auto time = [&](int defects) {
      return time_frames(on_threads(1), large.frames(defects), settings, 8).median;
    };
    const double few = time(3);
    std::printf("%s: %.1fx for ten times the pixels; 100 and 1,000 defects add %.0f and %.0f us\n",
                method->name, few / time_frames(on_threads(1), small.frames(), small.settings()).median,
                time(100) - few, time(1000) - few);
  }
}

/// One frame at a time, for a profiler.
void time_kernels() {
  const Executor gpu = Executor::cuda(std::make_shared<gpu::StreamPool>(gpu::open_device(0)));
  const auto time = [&](const Material& material) {
    std::printf("%dx%d on the device, %s, one frame alone: %.0f us\n", material.width, material.height,
                material.name().c_str(), time_frames(gpu, material.frames(), material.settings(), 24).median);
  };
  for (const Method* method : kMethods) time({method, 3840, 2160});
  for (const Features features : {Features::off, Features::on})
    time({&kTemplateMethod, 640, 480, false, features});
}

void time_pipelines(const Material& material) {
  const Frames frames = material.frames();
  std::vector<Plane> pictures;
  for (const Image& frame : frames) pictures.push_back(frame.plane());
  std::string element =
      text_of("keeninspect post-messages=false backend=cuda method=", material.method->name);
  const std::string recipe = std::filesystem::temp_directory_path() / text_of("keen-bench-", getpid());
  if (const auto model = material.settings().recipe) {
    write_recipe(recipe, encode_recipe(*model));
    element += " recipe=" + recipe;
  }
  const double upload = copy_ceiling(true, false, pictures[0].span_bytes());
  const auto time = [&](const char* what, const char* settings, TimedStream::Source source) {
    const double taken =
        TimedStream(element + settings, pictures, TimedStream::Reading::none, source).send(1000);
    std::printf("%dx%d, %s, %s: %.0f us, %.0f%% of the upload rate\n", material.width, material.height,
                material.name().c_str(), what, taken, 100 * upload / taken);
  };
  time("from the pool", "", TimedStream::Source::pool);
  time("on the device", "", TimedStream::Source::device);
  if (material.height > material.width / 2) {
    time("ignoring the pool", "", TimedStream::Source::own_pool);
    TimedStream triggered(element, pictures);
    triggered.send(300, std::chrono::milliseconds(5));
    std::printf("  a lone frame: p50 %.0f us, p99 %.0f\n", triggered.latency(0.5), triggered.latency(0.99));
  } else if (material.method != &kTemplateMethod) {
    time("line scan", " line-scan=true", TimedStream::Source::pool);
    time("line scan in spans of 512", " line-scan=true span-lines=512", TimedStream::Source::pool);
  }
  std::filesystem::remove(recipe);
}

void time_features() {
  const Material plain{&kTemplateMethod}, with{.method = &kTemplateMethod, .features = Features::on};
  const Frames good = with.good_frames(30), frames = with.frames();
  const auto start = Clock::now();
  const InspectSettings settings = with.taught(on_threads(0), good);
  std::printf("teaching features from thirty 1080p frames on %d threads: %.1f s\n", Workers(0).count(),
              microseconds(Clock::now() - start) / 1e6);
  const InspectSettings without = plain.taught(on_threads(0), good);
  const auto time = [&](const char* where, const Executor& executor) {
    const double both = time_frames(executor, frames, settings, 8).median;
    std::printf("1080p, %s: %.0f us, of which features add %.0f\n", where, both,
                both - time_frames(executor, frames, without, 8).median);
  };
  time("one core", on_threads(1));
  time("up to 8 threads", on_threads(std::min(8, Workers(0).count())));
}

void time_features_on_gpu() {
  for (const Features features : {Features::off, Features::on})
    time_pipelines({&kTextureMethod, 640, 480, false, features});
  time_pipelines({&kTemplateMethod, 3840, 2160, false, Features::on});
}

void time_bus() {
  for (const Method* method : kMethods) {
    time_pipelines({method, 3840, 2160});
    time_pipelines({method, 8192, 512});
  }
}

}  // namespace
}  // namespace keen::bench

int main(int argc, char** argv) try {
  using namespace keen::bench;
  keen::test::start_gstreamer();
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  const std::map<std::string, void (*)()> parts{
      {"cpu", time_one_core},      {"threads", time_threads},   {"stalls", time_stalls},
      {"learning", time_learning}, {"scale", time_scale},       {"gpu", time_kernels},
      {"bus", time_bus},           {"features", time_features}, {"features-gpu", time_features_on_gpu}};
  const std::span names(argv + 1, argv + argc);
  if (names.empty() || !std::ranges::all_of(names, [&](const char* name) { return parts.contains(name); }))
    throw std::runtime_error(
        "usage: bench-inspect cpu|threads|stalls|learning|scale|gpu|bus|features|features-gpu...");
  for (const char* name : names) parts.at(name)();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
