// The depth of 16-bit samples, where nothing states it.
#include "kernels/luma/depth.h"

#include "tests/support/errors.h"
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
    EXPECT_THAT(boxes({0, 20, 320, 4}), testing::Contains(defect)) << bits;
    EXPECT_EQ(boxes({}), std::vector{defect}) << bits;
  }
}

TEST_P(Depth, FollowsThePictureUnderALastingWildSample) {
  LumaReader reader;
  Scratch memory, levels;
  const auto level_in = [&](const Image& frame) {
    const Plane read = reader.read(executor(), {placed(executor(), frame.plane(), memory)}, levels);
    uint16_t level = 0;
    executor().download({&level, read.data, sizeof level});
    return level;
  };
  const int right = level_in(camera_frame(10));
  for (const int bits : {16, 12, 14, 12, 10}) EXPECT_EQ(level_in(camera_frame(bits)), right) << bits;
  EXPECT_EQ(level_in(camera_frame(12, {9, 9, 1, 1})), right);
  EXPECT_EQ(level_in(camera_frame(12, {9, 9, 20, 20})), right / 16);
  EXPECT_EQ(level_in(camera_frame(12, {9, 9, 1, 1})), right);
}

TEST(DepthJudge, DoesNotFlutterWhereThePictureHoversAboutAPowerOfTwo) {
  Image frame(64, 64, 1, 16);
  const auto judged = [&](int top, int present) {
    repaint(frame, frame.plane().bounds(), [=](int x, int, int) { return top - x; });
    return DepthJudge().judge(one_core(), {frame.plane()}, present);
  };
  EXPECT_EQ(judged(1020, 10), 10);
  EXPECT_EQ(judged(1028, 10), 12);
  EXPECT_EQ(judged(1020, 12), 12);
  EXPECT_EQ(judged(800, 12), 10);
}

TEST(DepthJudge, ALeapOfTheNoiseAcrossAPowerOfTwoFails) {
  Inspector inspector;
  const auto reason_at = [&](double noise) {
    const Image deep = panel({.noise = noise}, 320, 240, 16);
    repaint(deep, deep.plane().bounds(), [](int, int, int old) { return old * 0.078; });
    return inspect(inspector, deep).reason;
  };
  EXPECT_EQ(reason_at(1), Reason::none);
  EXPECT_EQ(reason_at(12), Reason::noise_rose);
}

}  // namespace
}  // namespace keen::test
