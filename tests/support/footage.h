// Generated video of an object in front of a background.
#pragma once

#include <optional>

#include "common/subpixel_box.h"
#include "tests/support/pictures.h"

namespace keen::test {

/// The object has a texture of its own, which grows with it. With no box it is out of sight.
inline Image footage(int width, int height, const std::optional<SubpixelBox>& object, Vec2 pan = {}) {
  static const Texture kBackground(11, 9), kObject(12, 11);
  return picture_of(width, height, [&](Vec2 place) {
    const Vec2 own = object ? place - object->centre : Vec2{};
    if (!object || std::abs(own.x) > object->size.x / 2 || std::abs(own.y) > object->size.y / 2)
      return kBackground.at(place - pan);
    return kObject.at(own * (40 / object->side()));
  });
}

}  // namespace keen::test
