#include "tests/support/pictures.h"

namespace keen::test {

Texture::Texture(uint64_t seed, double shortest_wave) {
  Random random(seed);
  for (int i = 0; i < 24; ++i) {
    const double length = shortest_wave * std::pow(16, i / 23.0), angle = 2.4 * i + random.uniform(0, 0.5);
    waves_.push_back({Vec2{std::cos(angle), std::sin(angle)} * (2 * std::numbers::pi / length),
                      random.uniform(0, 7), 4 + i / 4.0});
  }
}

double Texture::at(Vec2 place) const {
  double grey = 110;
  for (const Wave& wave : waves_)
    grey += wave.height * std::sin(static_cast<float>(dot(wave.frequency, place) + wave.phase));
  return grey;
}

Image picture_of(int width, int height, const std::function<double(Vec2)>& grey) {
  Image image(width, height);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x)
      image.plane().row(y)[x] =
          static_cast<uint8_t>(std::lround(std::clamp(grey({1.0 * x, 1.0 * y}), 0.0, 255.0)));
  }
  return image;
}

Image picture_of(int width, int height, const Texture& texture, Vec2 shift) {
  return picture_of(width, height, [&](Vec2 place) { return texture.at(place - shift); });
}

void draw_face(const Plane& picture, const Rect& box) {
  const Image face = picture_of(box.width, box.height, [&](Vec2 place) {
    const double u = std::abs(place.x / box.width - 0.5), v = place.y / box.height;
    const auto blob = [&](double x, double y, double width, double height) {
      return std::exp(-std::pow((u - x) / width, 2) - std::pow((v - y) / height, 2));
    };
    return 60 + 140 * std::exp(-std::pow(std::hypot(u / 0.42, (v - 0.5) / 0.55), 6)) -
           130 * blob(0.17, 0.39, 0.09, 0.05) - 70 * blob(0.17, 0.3, 0.11, 0.025) -
           70 * blob(0.04, 0.63, 0.06, 0.03) - 100 * blob(0, 0.77, 0.15, 0.035);
  });
  Executor::reference().copy(face.plane(), picture.crop(box));
}

Plane placed(const Executor& executor, const Plane& picture, DeviceArray<>& memory) {
  if (!executor.on_gpu()) return picture;
  const Plane copy = memory.plane_like(executor, picture);
  executor.upload(copy_between(picture, copy));
  return copy;
}

}  // namespace keen::test
