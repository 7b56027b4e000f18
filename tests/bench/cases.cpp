#include "tests/bench/cases.h"

#include <map>
#include <numeric>

#include "common/error.h"
#include "common/random.h"
#include "kernels/blur/blur.h"
#include "kernels/convolve/convolver.h"
#include "kernels/inspect/inspector.h"
#include "kernels/median/median.h"
#include "kernels/panel/panel.h"
#include "kernels/pitch/pitch.h"
#include "tests/support/material.h"

namespace keen::bench {

using Kind = Case::Kind;

std::string Case::name() const {
  constexpr const char* kNames[] = {"pitch-x",       "pitch-y",        "pitch-xy", "inspect",
                                    "inspect weave", "inspect specks", "median",   "2-D",
                                    "2-D small",     "Gaussian",       "box"};
  return text_of(kNames[static_cast<int>(kind)], size ? text_of(" ", size) : "",
                 channels == 4 ? " RGBA"
                 : bits == 8   ? " GRAY8"
                               : " GRAY16");
}

std::vector<Case> all_cases() {
  std::vector<Case> cases{{Kind::inspect_weave}, {Kind::inspect_specks}};
  for (const auto& [channels, bits] : {std::pair{1, 8}, {1, 16}, {4, 8}}) {
    for (const Kind kind : {Kind::pitch_x, Kind::pitch_y, Kind::pitch_xy, Kind::inspect})
      cases.push_back({kind, 0, channels, bits});
    for (const int size : {3, 5, 7, 9, 11, 15, 31}) cases.push_back({Kind::median, size, channels, bits});
    for (const Kind kind : {Kind::dense, Kind::small_weights, Kind::gaussian, Kind::box}) {
      for (const int size : {3, 7, 15, 31}) cases.push_back({kind, size, channels, bits});
    }
    cases.push_back({Kind::box, 511, channels, bits});
  }
  return cases;
}

const Plane& test_frame(const Case& what, int width, int height) {
  static std::map<std::array<int, 5>, Image> frames;
  const Kind scene = what.inspects() ? what.kind : Kind::inspect;
  const auto [entry, is_new] =
      frames.try_emplace({width, height, what.channels, what.bits, static_cast<int>(scene)}, width, height,
                         what.channels, what.bits);
  const Plane& frame = entry->second.plane();
  if (!is_new) return frame;
  if (scene == Kind::inspect_weave) return (entry->second = test::weave(width, height)).plane();
  const Image grey(width, height, 1, what.bits);
  for (int channel = 0; channel < what.channels; ++channel) {
    draw_panel({.pitch_x = kPitchX, .pitch_y = kPitchY}, channel, {}, grey.plane());
    for (int i = 0; i < width * height; ++i)
      frame.set(i % width, i / width, channel, grey.plane().sample(i % width, i / width));
  }
  if (Random random(1); scene == Kind::inspect_specks)
    test::repaint(entry->second, frame.bounds(),
                  [&](int, int, int old) { return random.one_in(20) ? old + 60 : old; });
  return frame;
}

Work keen_work(const Case& what, const Executor& executor) {
  if (what.inspects()) {
    return [=, inspector = std::make_shared<Inspector>()](const Plane& source, const Plane&) {
      if (inspector->inspect(executor, {source, source.channels > 1, {0, 1, 2}}, {}).verdict ==
          Verdict::no_pattern) {
        throw Error(Fault::format, "the test frame was not inspected");
      }
    };
  }
  if (what.kind == Kind::median) {
    return [=](const Plane& source, const Plane& target) {
      dispatch<MedianKernel>(executor, MedianJob{{source, target, source.bounds()}, what.size, what.size});
    };
  }
  if (what.convolves()) {
    const std::vector<int> weights = whole_weights(what);
    Convolution convolution{{what.size, what.size, {weights.begin(), weights.end()}}};
    for (double& weight : convolution.weights.values) weight /= std::reduce(weights.begin(), weights.end());
    return [=, convolver = std::make_shared<Convolver>(convolution, what.bits)](const Plane& source,
                                                                                const Plane& target) {
      convolver->run(executor, {source, target, source.bounds()});
    };
  }
  if (what.kind == Kind::gaussian || what.kind == Kind::box) {
    const Blur blur{what.kind == Kind::box ? BlurType::box : BlurType::gaussian, {what.size}, {what.size}};
    return [=, blurrer = std::make_shared<Blurrer>()](const Plane& source, const Plane& target) {
      blurrer->run(executor, {source, target, source.bounds()}, blur);
    };
  }
  const auto x = PitchAxis::of(what.kind == Kind::pitch_y ? 0 : kPitchX);
  const auto y = PitchAxis::of(what.kind == Kind::pitch_x ? 0 : kPitchY);
  return [=](const Plane& source, const Plane& target) {
    dispatch<PitchKernel>(executor, PitchJob{source, target, source.bounds(), x, y});
  };
}

Timed on_host(const Case& what, int width, int height, const Work& work) {
  return wall_clock([work, source = test_frame(what, width, height),
                     target = std::make_shared<Image>(width, height, what.channels, what.bits)] {
    work(source, target->plane());
  });
}

std::vector<int> whole_weights(const Case& what) {
  Random random(what.size);
  std::vector<int> weights(static_cast<size_t>(what.size) * what.size);
  for (int& weight : weights) weight = random.between(1, what.kind == Kind::small_weights ? 9 : 999);
  return weights;
}

std::vector<float> dense_weights(const Case& what) {
  const std::vector<int> whole = whole_weights(what);
  std::vector<float> weights(whole.begin(), whole.end());
  const float sum = std::reduce(weights.begin(), weights.end());
  for (float& weight : weights) weight /= sum;
  return weights;
}

std::vector<float> pitch_weights(double pitch) {
  const auto whole = static_cast<size_t>(pitch);
  const auto far = static_cast<float>(pitch - std::floor(pitch)) / 2;
  std::vector<float> weights(2 * whole + 3);
  weights.front() = weights.back() = far;
  weights[1] = weights[2 * whole + 1] = 0.5F - far;
  return weights;
}

}  // namespace keen::bench
