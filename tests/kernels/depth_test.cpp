// The depth of 16-bit samples, where nothing states it.
#include "kernels/luma/depth.h"

#include "tests/support/harness.h"
#include "tests/support/material.h"
#include "tests/support/pictures.h"
#include "tests/support/scenes.h"

namespace keen::test {
namespace {

/// A panel of so many bits, in samples of 16. Those in `wild` have all bits set.
Image camera_frame(int bits, const Rect& wild = {}) {
  const Image shallow = panel({});
  add(shallow, {200, 100, 3, 3}, 25);
  Image deep(320, 240, 1, 16);
  repaint(deep, deep.plane().bounds(), [&](int x, int y, int) {
    return wild.contains(x, y) ? 65535 : shallow.plane().sample(x, y) << (bits - 8);
  });
  return deep;
}

using Depth = EveryBackend;
KEEN_ON_EVERY_BACKEND(Depth);

TEST_P(Depth, WildSamplesHideNoDefectThenOrLater) {
  for (const int bits : {10, 12}) {
    Inspector inspector;
    Scratch memory;
    const auto boxes = [&](const Rect& wild) {
      return boxes_of(
          inspector.inspect(executor(), {placed(executor(), camera_frame(bits, wild).plane(), memory)}, {}));
    };
    const Rect defect{200, 100, 3, 3}, hot{9, 9, 1, 1};
    for (int frame = 0; frame < 2; ++frame) EXPECT_EQ(boxes(hot), (std::vector{hot, defect})) << bits;
    EXPECT_EQ(boxes({}), std::vector{defect}) << bits;
    boxes({0, 20, 320, 4});
    EXPECT_EQ(boxes({}), std::vector{defect}) << bits;
  }
}

TEST_P(Depth, RisesAtOnceAndFallsAStepOnlyInTime) {
  LumaReader reader;
  Scratch memory, levels;
  const auto level_in = [&](const Image& frame) {
    const Plane read = reader.read(executor(), {placed(executor(), frame.plane(), memory)}, levels);
    uint16_t level = 0;
    executor().download({&level, read.data, sizeof level});
    return level;
  };
  const Image twelve = camera_frame(12);
  const int right = level_in(camera_frame(10));
  EXPECT_EQ(level_in(camera_frame(10, {9, 9, 5, 5})), right);
  EXPECT_EQ(level_in(camera_frame(16)), right);
  EXPECT_EQ(level_in(twelve), right);
  EXPECT_EQ(level_in(camera_frame(14)), right);
  for (int frame = 1; frame < 128; ++frame) ASSERT_EQ(level_in(twelve), right / 4) << frame;
  EXPECT_EQ(level_in(twelve), right);
}

}  // namespace
}  // namespace keen::test
