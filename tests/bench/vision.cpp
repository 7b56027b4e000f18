#include "tests/bench/vision.h"

#include <fstream>
#include <map>

#include "common/error.h"
#include "tests/support/one_at_a_time.h"
#include "tests/support/pictures.h"

namespace keen::bench {

std::vector<VisionCase> vision_cases() {
  using Kind = VisionCase::Kind;
  const TrackSettings plain{{.levels = 3, .backward_check = false}};
  const char* folder = std::getenv("KEEN_BENCH_CASCADES");
  const std::string data = folder ? folder : "/usr/share/opencv4";
  const std::string face = data + "/haarcascades/haarcascade_frontalface_";
  return {
      {"track 3300 points 640x480", Kind::flow, 640, 480, plain},
      {"track corners 640x480", Kind::corners, 640, 480},
      {"track corners 1080p", Kind::corners, 1920, 1080},
      {"track defaults 640x480", Kind::tracker, 640, 480},
      {"track affine 640x480", Kind::tracker, 640, 480, {{.affine = true}}},
      {"track 10000 features 1080p", Kind::tracker, 1920, 1080, {{}, {.max_features = 10000, .quality = 0}}},
      {"cascade face 640x480", Kind::cascade, 640, 480, {}, face + "default.xml"},
      {"cascade face 1080p", Kind::cascade, 1920, 1080, {}, face + "default.xml"},
      {"cascade trees 1080p", Kind::cascade, 1920, 1080, {}, face + "alt2.xml"},
      {"cascade tilted 1080p",
       Kind::cascade,
       1920,
       1080,
       {},
       data + "/haarcascades/haarcascade_upperbody.xml"},
      {"cascade LBP 1080p", Kind::cascade, 1920, 1080, {}, data + "/lbpcascades/lbpcascade_frontalface.xml"}};
}

const std::array<Image, 2>& VisionCase::frames() const {
  static std::map<int, std::array<Image, 2>> made;
  if (made.contains(width)) return made.at(width);
  const char* folder = std::getenv("KEEN_BENCH_FRAMES");
  std::ifstream file(folder ? text_of(folder, "/", width, "x", height, ".gray") : "", std::ios::binary);
  const auto frame = [&](double step) {
    if (!folder) return test::picture_of(width, height, test::Texture(1), Vec2{2.3, -1.4} * step);
    Image image(width, height);
    for (int y = 0; y < height; ++y) file.read(image.plane().row<char>(y), width);
    if (!file) throw Error(Fault::read, folder, " lacks two frames of ", width, "x", height);
    return image;
  };
  return made.emplace(width, std::array{frame(0), frame(1)}).first->second;
}

std::vector<Point> VisionCase::grid() const {
  std::vector<Point> points;
  for (int row = 0; row < 50; ++row) {
    for (int column = 0; column < 66; ++column)
      points.push_back({static_cast<float>(27 + 9 * column), static_cast<float>(19 + 9 * row)});
  }
  return points;
}

Timed VisionCase::keen(const Executor& executor) const {
  struct State {
    DeviceArray<> memory[2];
    LumaSource sources[2];
    int turn = 0;
    LumaReader reader;
    ImagePyramid pyramid;
    OpticalFlow flow;
    DeviceArray<Feature> features{Placement::pinned_host};
    test::OneAtATime<Tracker> tracker;
    std::unique_ptr<test::OneAtATime<Detector>> detector;
  };
  const auto state = std::make_shared<State>();
  for (const int i : {0, 1})
    state->sources[i] = {test::placed(executor, frames()[i].plane(), state->memory[i])};
  if (kind == Kind::cascade)
    state->detector = std::make_unique<test::OneAtATime<Detector>>(read_cascade(profile));
  return wall_clock([state, executor, what = *this, points = grid()] {
    const LumaSource& frame = state->sources[state->turn ^= 1];
    if (what.kind == Kind::cascade) {
      state->detector->run(executor, frame, {});
    } else if (what.kind != Kind::flow) {
      TrackSettings settings = what.settings;
      if (what.kind == Kind::corners) state->tracker.reset(), settings.levels = 1;
      state->tracker.run(executor, frame, settings);
    } else {
      state->reader.submit(executor, frame, state->pyramid.luma);
      state->pyramid.built = 0;
      state->pyramid.extend(executor, what.settings.levels);
      if (state->flow.can_match(executor, state->pyramid)) {
        state->features.resize(executor, points.size());
        std::ranges::transform(points, state->features.on_host().begin(),
                               [](Point at) { return Feature{at}; });
        state->flow.match(executor, state->pyramid, what.settings, state->features);
        executor.wait();
      }
      state->flow.advance(state->pyramid);
    }
  });
}

}  // namespace keen::bench
