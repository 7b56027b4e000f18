// Generated material for tests and benchmarks of inspection.
#pragma once

#include <numbers>

#include "common/random.h"
#include "kernels/panel/panel.h"

namespace keen::test {

inline Image panel(const PanelSpec& spec, int width = 320, int height = 240, int bits = 8, int frame = 0) {
  Image image(width, height, 1, bits);
  draw_panel(spec, frame, {}, image.plane());
  return image;
}

/// Sets each pixel of `box` to `value(x, y, old)`.
template <class Value>
void repaint(const Image& image, const Rect& box, Value value) {
  const Plane& plane = image.plane();
  for (int y = box.y; y < box.bottom(); ++y) {
    for (int x = box.x; x < box.right(); ++x)
      plane.set(x, y, 0, std::clamp<int>(std::lround(value(x, y, plane.sample(x, y))), 0, plane.max_value()));
  }
}

inline void add(const Image& image, const Rect& box, int contrast) {
  repaint(image, box, [=](int, int, int old) { return old + contrast; });
}

/// Like a weave: small cells, hardly stronger than noise that is smooth over a few pixels. Its sigma is 6.
inline Image weave(int width, int height, int seed = 1) {
  Random random(seed);
  std::vector<float> white(static_cast<size_t>(width + 1) * (height + 1));
  for (float& value : white) value = random.normal_pair().first;
  Image image(width, height);
  repaint(image, image.plane().bounds(), [&](int x, int y, int) {
    const float* noise = &white[static_cast<size_t>(y) * (width + 1) + x];
    const auto wave = [](double cells) { return std::sin(2 * std::numbers::pi * cells); };
    return 120 + 22 * wave(x / 6.3) * wave(y / 5.2) +
           3 * (noise[0] + noise[1] + noise[width + 1] + noise[width + 2]);
  });
  return image;
}

/// Like paper: a grain that is smooth over a few pixels and never repeats, under a lamp that is brightest in
/// the middle. The grain's sigma is 8, and the camera's 1.5.
inline Image paper(int width, int height, int seed) {
  Random random(seed + 1000);
  std::vector<float> white(static_cast<size_t>(width + 2) * (height + 2));
  for (float& value : white) value = random.normal_pair().first;
  Image image(width, height);
  repaint(image, image.plane().bounds(), [&](int x, int y, int) {
    double grain = 0;
    for (int i = 0; i < 9; ++i) grain += white[static_cast<size_t>(y + i / 3) * (width + 2) + x + i % 3];
    return 150 - 100 * std::pow(1.0 * x / width - 0.5, 2) + 8 * grain / 3 + 1.5 * random.normal_pair().first;
  });
  return image;
}

/// Grey as RGB, with `tint` added to the channels within `box`.
inline Image in_colour(const Image& grey, const Rect& box = {}, std::array<int, 3> tint = {}) {
  const Plane& from = grey.plane();
  Image colour(from.width, from.height, 3, from.bits);
  Random random(from.sample(0, 0) + 256 * from.sample(1, 1));
  for (int y = 0; y < from.height; ++y) {
    for (int i = 0; i < 3 * from.width; ++i) {
      const int value =
          from.sample(i / 3, y) + random.between(-1, 1) + (box.contains(i / 3, y) ? tint[i % 3] : 0);
      colour.plane().set(i / 3, y, i % 3, std::clamp(value, 0, from.max_value()));
    }
  }
  return colour;
}

}  // namespace keen::test
