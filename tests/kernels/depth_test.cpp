// The depth of 16-bit samples, where nothing states it.
#include "kernels/luma/reader.h"

#include "kernels/luma/level_counts.h"
#include "tests/support/errors.h"
#include "tests/support/harness.h"
#include "tests/support/material.h"
#include "tests/support/pictures.h"
#include "tests/support/scenes.h"

namespace keen::test {
namespace {

/// A panel of so many bits, in samples of 16. Those in `outliers` have all bits set.
Image camera_frame(int bits, const Rect& outliers = {}) {
  const Image shallow = panel({});
  add(shallow, {200, 100, 3, 3}, 25);
  Image deep(320, 240, 1, 16);
  repaint(deep, deep.plane().bounds(), [&](int x, int y, int) {
    return outliers.contains(x, y) ? 65535 : shallow.plane().sample(x, y) << (bits - 8);
  });
  return deep;
}

using Depth = EveryBackend;
KEEN_ON_EVERY_BACKEND(Depth);

TEST_P(Depth, OutliersHideNoDefectThenOrLater) {
  for (const int bits : {10, 12}) {
    Inspector inspector;
    DeviceArray<> memory;
    const auto boxes = [&](const Rect& outliers) {
      return boxes_of(inspector.inspect(
          executor(), {placed(executor(), camera_frame(bits, outliers).plane(), memory)}, {}));
    };
    const Rect defect{200, 100, 3, 3}, hot{9, 9, 1, 1};
    for (int frame = 0; frame < 2; ++frame) EXPECT_EQ(boxes(hot), (std::vector{hot, defect})) << bits;
    EXPECT_EQ(boxes({}), std::vector{defect}) << bits;
    EXPECT_THAT(boxes({0, 20, 320, 4}), testing::Contains(defect)) << bits;
    EXPECT_EQ(boxes({}), std::vector{defect}) << bits;
  }
}

TEST_P(Depth, FollowsThePictureUnderALastingHotPixel) {
  LumaReader reader;
  DeviceArray<> memory;
  LumaImage luma;
  const auto level_in = [&](const Image& frame) {
    reader.submit(executor(), {placed(executor(), frame.plane(), memory)}, luma);
    reader.check(executor(), luma);
    uint16_t level = 0;
    executor().download({&level, luma.levels().data, sizeof level});
    return level;
  };
  const int right = level_in(camera_frame(10));
  for (const int bits : {16, 12, 14, 12, 10}) EXPECT_EQ(level_in(camera_frame(bits)), right) << bits;
  EXPECT_EQ(level_in(camera_frame(12, {9, 9, 1, 1})), right);
  EXPECT_EQ(level_in(camera_frame(12, {9, 9, 20, 20})), right / 16);
  EXPECT_EQ(level_in(camera_frame(12, {9, 9, 1, 1})), right);
}

TEST_P(Depth, CountsEachPixelOverWhiteOnce) {
  DeviceArray<> memory, levels;
  DeviceArray<SampleRange> range;
  const Image frame = camera_frame(10, {313, 0, 7, 3});
  executor().zero(range.resize(executor(), 1), sizeof(SampleRange));
  dispatch<LumaKernel>(executor(), LumaJob{{placed(executor(), frame.plane(), memory)},
                                           10,
                                           level_plane(executor(), levels, 320, 240),
                                           range.data()});
  const SampleRange& found = range.download(executor(), 1)[0];
  executor().wait();
  EXPECT_EQ(found.bits, 65535U);
  EXPECT_EQ(found.over_white, 21U);
}

TEST_P(Depth, CountsEachLevel) {
  Random random(1);
  DeviceArray<> memory;
  DeviceArray<int> counts;
  for (const auto& [width, height] : {std::pair{1, 1}, {511, 33}, {1100, 700}}) {
    // A frame of one level puts the most that can be into one count.
    for (const auto& [low, high] : {std::pair{0, kLevelCount - 1}, {6, 6}, {7, 7}, {250, 255}}) {
      const Image levels(width, height, 1, kLevelBits);
      std::vector<int> drawn(kLevelCount);
      for (int i = 0; i < width * height; ++i) {
        const int level = random.between(low, high);
        levels.plane().set(i % width, i / width, 0, level);
        ++drawn[level];
      }
      for (const Executor& on : {Executor::reference(), executor()}) {
        on.zero(counts.resize(on, kLevelCount), kLevelCount * sizeof(int));
        dispatch<LevelCountKernel>(on, LevelCountJob{placed(on, levels.plane(), memory), counts.data()});
        const std::span<const int> found = counts.download(on, kLevelCount);
        on.wait();
        EXPECT_TRUE(std::ranges::equal(found, drawn)) << on.name() << ", " << width << " wide, from " << low;
      }
    }
  }
}

TEST(DepthEstimator, LooksAtALastingHotPixelOnce) {
  DepthEstimator estimator;
  EXPECT_TRUE(estimator.needs_estimate({65535, 2}, 10));
  for (int frame = 0; frame < 20; ++frame) EXPECT_FALSE(estimator.needs_estimate({65535, 2}, 10));
  EXPECT_TRUE(estimator.needs_estimate({65535, 900}, 10));
}

TEST(DepthEstimator, DoesNotFlutterWhereThePictureHoversAboutAPowerOfTwo) {
  Image frame(64, 64, 1, 16);
  const auto judged = [&](int top, int present) {
    repaint(frame, frame.plane().bounds(), [=](int x, int, int) { return top - x; });
    return DepthEstimator().estimate(one_core(), {frame.plane()}, present);
  };
  EXPECT_EQ(judged(1020, 10), 10);
  EXPECT_EQ(judged(1028, 10), 12);
  EXPECT_EQ(judged(1020, 12), 12);
  EXPECT_EQ(judged(800, 12), 10);
}

TEST(DepthEstimator, ALeapOfTheNoiseAcrossAPowerOfTwoFails) {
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
