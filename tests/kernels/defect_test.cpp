// What is said of a defect: its own axes, its class, and the period with which it comes back.
#include <gmock/gmock.h>

#include "kernels/inspect/group/defects.h"
#include "kernels/inspect/line_scan/repeats.h"
#include "tests/support/scenes.h"

namespace keen::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;

/// Whether a pixel lies in a bar about (160, 120).
auto bar(double length, double breadth, double degrees) {
  const Vec2 axis{std::cos(degrees * std::numbers::pi / 180), std::sin(degrees * std::numbers::pi / 180)};
  return [=](int x, int y) {
    const Vec2 place{x - 160.3, y - 120.4};
    return 2 * magnitude(dot(place, axis)) <= length && 2 * magnitude(cross(place, axis)) <= breadth;
  };
}

Footprint footprint_of(const std::function<bool(int, int)>& covers) {
  Footprint footprint;
  for (int i = 0; i < 320 * 240; ++i) {
    if (covers(i % 320, i / 320)) footprint.add_block(i % 320, i / 320, 1);
  }
  return footprint;
}

TEST(Footprint, MeasuresAlongItsOwnAxes) {
  for (int degrees = -85; degrees <= 90; degrees += 7) {
    for (const double breadth : {1.2, 4.0, 20.0}) {
      const Axes axes = footprint_of(bar(140, breadth, degrees)).axes();
      EXPECT_NEAR(axes.length, 140, 1.5 + breadth / 4) << degrees;
      EXPECT_NEAR(axes.breadth, breadth, 0.6 + breadth / 20) << degrees;
      EXPECT_NEAR(axes.degrees, degrees, 0.5);
    }
  }
  const Axes dashed =
      footprint_of([](int x, int y) { return x == y && x < 100 && (x < 9 || x > 90); }).axes();
  EXPECT_NEAR(dashed.length, 141, 0.5);
  const Axes disc = footprint_of([](int x, int y) { return std::hypot(x - 50, y - 50) <= 20; }).axes();
  EXPECT_THAT((std::array{disc.length, disc.breadth}), testing::Each(DoubleNear(41, 1)));
  const Axes pixel = footprint_of([](int x, int y) { return x + y == 0; }).axes({0.1, 0.3});
  EXPECT_THAT((std::array{pixel.length, pixel.breadth, pixel.degrees}),
              ElementsAre(DoubleNear(0.3, 1e-9), DoubleNear(0.1, 1e-9), DoubleNear(90, 1e-9)));
}

TEST(Footprint, IsTheSameInAnyOrder) {
  Random random(5);
  std::vector<std::tuple<int, int, uint64_t>> blocks(30);
  for (int i = 0; auto& block : blocks)
    block = {8 * (i % 6), 8 * (i / 6), uint64_t{1} << random.between(0, 63) | random.between(0, 1 << 30)},
    ++i;
  Footprint forwards, backwards;
  for (size_t i = 0; i < blocks.size(); ++i) {
    std::apply(std::bind_front(&Footprint::add_block, &forwards), blocks[i]);
    std::apply(std::bind_front(&Footprint::add_block, &backwards), blocks[(7 * i + 3) % blocks.size()]);
  }
  EXPECT_EQ(forwards, backwards);
}

TEST(DefectClasses, FollowTheShapeOfWhatIsPlanted) {
  using enum DefectClass;
  for (const auto& [length, breadth, degrees, contrast, expected] :
       std::vector<std::tuple<double, double, double, int, DefectClass>>{{5, 4, 0, -40, spot},
                                                                         {140, 1.2, 45, -50, scratch},
                                                                         {60, 2, -20, 40, scratch},
                                                                         {150, 2, 30, -7, scratch},
                                                                         {200, 2, 90, -30, streak},
                                                                         {50, 40, 10, -30, blotch}}) {
    Inspector inspector;
    const InspectSettings settings{.method = &kTextureMethod};
    const auto plain = [](int frame) { return panel({.pitch_x = 0, .pitch_y = 0}, 320, 240, 8, frame); };
    inspect(inspector, plain(0), settings);
    const Image image = plain(1);
    repaint(image, image.plane().bounds(),
            [covers = bar(length, breadth, degrees), step = contrast](int x, int y, int old) {
              return old + step * covers(x, y);
            });
    const Inspection found = inspect(inspector, image, settings);
    ASSERT_EQ(found.defects.size(), 1U) << length << ": " << found;
    EXPECT_EQ(class_of(found.defects[0]), expected) << length;
    EXPECT_NEAR(found.defects[0].footprint.axes().length, length,
                magnitude(contrast) < 10 ? 30 : 3 + breadth / 3);
  }
}

double period_after(RepeatFinder& finder, int x, int64_t line) {
  Defect mark{{x, 0, 4, 2}};
  mark.footprint.add_block(x, 0, 0x0F0F);
  mark.footprint.move(0, line);
  return finder.period_of(mark);
}

TEST(Repeats, NameThePeriodThroughMissedTurnsAndOtherMarks) {
  RepeatFinder finder;
  const int64_t start = int64_t{1} << 40;
  for (const int turn : {0, 1, 2, 3, 4, 6, 7, 10, 11}) {
    EXPECT_EQ(period_after(finder, 900, start + 1000LL * turn + 37LL * turn * turn), 0);
    if (turn == 7) {
      EXPECT_EQ(period_after(finder, 100, start + 8200), 0);
    }
    const double period = period_after(finder, 100 + turn % 3, start + std::lround(1256.6 * turn) + turn % 2);
    EXPECT_NEAR(period, turn < 3 ? 0 : 1256.6, 1) << turn;
  }
  finder.clear();
  for (const int turn : {0, 1, 3, 4})
    EXPECT_NEAR(period_after(finder, 50, 400LL * turn), turn < 4 ? 0 : 400, 0.1);
}

TEST(Repeats, AreSeldomSeenInRandomMarks) {
  Random random(8);
  for (const int spacing : {100, 1000, 100000}) {
    RepeatFinder finder;
    int64_t line = 0;
    int named = 0;
    for (int i = 0; i < 5000; ++i)
      named += period_after(finder, 10, line += random.between(20, 2 * spacing)) > 0;
    EXPECT_LT(named, 50) << spacing;
  }
}

TEST(Area, OfAFaintHoleInAWeaveIsItsOwn) {
  const InspectSettings settings = taught(6, [](int seed) { return weave(320, 240, seed); });
  for (int level = 65; level <= 85; level += 10) {
    const Image image = weave(320, 240, level);
    repaint(image, {level + 50, 100, 9, 9}, [=](int, int, int) { return level; });
    const Inspection found = inspect(image, settings);
    ASSERT_EQ(found.defects.size(), 1U) << found;
    EXPECT_NEAR(found.defects[0].area, 81, 20) << level;
  }
}

}  // namespace
}  // namespace keen::test
