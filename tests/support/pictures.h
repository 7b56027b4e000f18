// Generated pictures for trackers and detectors.
#pragma once

#include <functional>

#include "common/device_array.h"
#include "common/random.h"

namespace keen::test {

/// Waves of many lengths and directions. It has a value everywhere, so any motion of it is exact.
class Texture {
 public:
  explicit Texture(uint64_t seed, double shortest_wave = 7);
  double at(Vec2 place) const;

 private:
  struct Wave {
    Vec2 frequency;
    double phase, height;
  };
  std::vector<Wave> waves_;
};

Image picture_of(int width, int height, const std::function<double(Vec2)>& grey);
/// Moved by `shift`.
Image picture_of(int width, int height, const Texture& texture, Vec2 shift = {});

/// Enough of a face for the frontal cascades.
void draw_face(const Plane& picture, const Rect& box);

/// The picture itself, or its copy in `memory` on a GPU.
Plane placed(const Executor& executor, const Plane& picture, DeviceArray<>& memory);

}  // namespace keen::test
