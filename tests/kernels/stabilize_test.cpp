// The stabiliser's meter, vote, path and framing.
#include "kernels/stabilize/framing.h"
#include "kernels/stabilize/meter.h"
#include "tests/support/harness.h"
#include "tests/support/pictures.h"

namespace keen::test {
namespace {

using Stabilising = EveryBackend;
KEEN_ON_EVERY_BACKEND(Stabilising);

TEST_P(Stabilising, MeasuresALargeFrameOnASmallCopy) {
  const Texture texture(1, 14);
  MotionMeter meter;
  DeviceArray<> memory;
  const auto measure = [&](const Image& frame) {
    return meter.measure(executor(), {placed(executor(), frame.plane(), memory)},
                         {-centre_of(frame.plane().bounds())}, false);
  };
  static const Image kFirst = picture_of(900, 400, texture),
                     kSecond = picture_of(900, 400, texture, {7.3, -4.6});
  EXPECT_EQ(measure(kFirst).inliers, 0);
  const Motion motion = measure(kSecond);
  EXPECT_LT((motion.map.origin - Vec2{7.3, -4.6}).length(), 0.03);
  EXPECT_EQ(measure(Image(900, 400)).inliers, 0);
  EXPECT_FALSE(meter.saw_features());
}

TEST(CameraPath, KeepsAPanTakesOutShakeAndStopsAtACut) {
  constexpr int kFrames = 60, kCut = 40;
  for (const double shake : {0, 6}) {
    const auto jolt = [&](int frame) { return frame % 2 == 0 ? shake : -shake; };
    const auto pan = [](int frame) { return frame < kCut ? 5.0 : -9.0; };
    CameraPath path;
    for (int i = 0; i < kFrames; ++i)
      path.add({{{pan(i), jolt(i) - jolt(i - 1)}}, i == 0 || i == kCut ? 0 : 50});
    for (int i = 0; i < kFrames; ++i) {
      const Vec2 correction = path.smooth(15, {640, 480}).corrections[0].origin;
      path.advance({}, 15);
      EXPECT_NEAR(correction.x, 0, 1e-9) << i;
      EXPECT_NEAR(correction.y, jolt(i), 1e-9 + shake * (i > 12 && i < kCut - 12 ? 0.01 : 0.25)) << i;
    }
  }
}

constexpr int kColumns = 20, kRows = 12;

/// `shift_at(column, row)` gives each cell's motion, or nothing where the picture is blank.
std::vector<CellMotion> grid_of(const auto& shift_at) {
  std::vector<CellMotion> cells;
  for (int cell = 0; cell < kColumns * kRows; ++cell) {
    const auto [row, column] = std::div(cell, kColumns);
    const Vec2 place{(column + 0.5) / kColumns, (row + 0.5) / kRows},
        at{640 * place.x - 320, 384 * place.y - 192};
    if (const std::optional<Vec2> shift = shift_at(column, row))
      cells.push_back({{at, at + *shift}, cell, place, 1, *shift == Vec2{}});
  }
  return cells;
}

TEST(BackgroundVote, KeepsToItsLayerUntilThatIsOutvotedForLong) {
  const Vec2 camera{2, 1}, object{-3, 4};
  BackgroundVote vote;
  vote.reset(kColumns * kRows);
  const auto shift_behind = [&](int covered) {
    return vote.decide(grid_of([&](int column, int) { return column < covered ? object : camera; }))
        .map.origin;
  };
  // The object comes in by a column in each picture, until it covers 70%.
  for (int i = -20; i < 34; ++i) EXPECT_LT((shift_behind(std::min(i, 14)) - camera).length(), 0.01) << i;
  for (int i = 0; i < 10; ++i) shift_behind(14);
  EXPECT_LT((shift_behind(14) - object).length(), 0.01);
}

TEST(BackgroundVote, IsNotHeldByBlocksThatAnEncoderLeftInPlace) {
  const Vec2 camera{3, -2};
  BackgroundVote vote;
  vote.reset(kColumns * kRows);
  const auto cells =
      grid_of([&](int column, int row) { return (column + 2 * row) % 5 < 2 ? camera : Vec2{}; });
  EXPECT_LT((vote.decide(cells).map.origin - camera).length(), 0.01);
}

TEST(BackgroundVote, DoubtsANarrowThingBeforeABlankWall) {
  BackgroundVote vote;
  vote.reset(kColumns * kRows);
  for (const int columns : {8, 8, 8, 14}) {
    const auto cells = grid_of([&](int column, int) {
      return column < columns ? std::optional(Vec2{1, 5}) : std::nullopt;
    });
    EXPECT_EQ(vote.decide(cells).doubtful, columns == 8);
  }
}

constexpr Vec2 kFrame{640, 360};

/// For one shot with these steps, seen 15 frames ahead.
std::vector<Framed> framed(const std::vector<AffineMap>& steps, const FramingSettings& settings) {
  constexpr int kSmoothing = 15;
  CameraPath path;
  Framing framing;
  std::vector<Framed> made;
  for (size_t added = 0; made.size() < steps.size();) {
    for (; added < std::min(steps.size(), made.size() + kSmoothing + 1); ++added)
      path.add({steps[added], added == 0 ? 0 : 50});
    made.push_back(
        framing.next(settings.tripod ? path.still() : path.smooth(kSmoothing, kFrame), kFrame, settings));
    path.advance(made.back().correction, kSmoothing);
  }
  return made;
}

TEST(Framing, ShowsNoEdgeHoweverTheCameraMoves) {
  Random random(1);
  for (int round = 0; round < 40; ++round) {
    std::vector<AffineMap> steps(80);
    for (AffineMap& step : steps) {
      const double size = random.uniform(0, round), angle = size * random.uniform(-0.004, 0.004);
      step =
          AffineMap::of(Vec2{random.uniform(-1, 2), random.uniform(-1, 1)} * size,
                        Vec2{std::cos(angle), std::sin(angle)} * (1 + size * random.uniform(-0.001, 0.001)));
    }
    const FramingSettings settings{.edges = round % 2 == 0 ? Edges::auto_zoom : Edges::limit,
                                   .tripod = round % 3 == 0};
    for (const Framed& frame : framed(steps, settings)) {
      ASSERT_GE(frame.kept, 100 / (100 + settings.max_zoom) - 1e-9);
      for (const Vec2 corner : {Vec2{320, 180}, Vec2{-320, 180}, Vec2{320, -180}, Vec2{-320, -180}}) {
        const Vec2 source = frame.map()(corner);
        ASSERT_TRUE(std::abs(source.x) < 320.001 && std::abs(source.y) < 180.001) << round;
      }
    }
  }
}

TEST(Framing, ZoomsGentlyForABurstOfShakeAndComesBack) {
  std::vector<AffineMap> steps(800);
  for (int i = 50; i < 110; ++i) steps[i].origin.y = i % 2 == 0 ? 8 : -8;
  const std::vector<Framed> made = framed(steps, {});
  EXPECT_EQ(made[10].map(), AffineMap{});
  EXPECT_NEAR(made[80].correction.origin.y, 4, 0.05);
  EXPECT_GT(made[80].kept, 0.95);
  EXPECT_NEAR(made[90].kept, made[150].kept, 1e-5);
  EXPECT_EQ(made.back().map(), AffineMap{});
  for (size_t i = 1; i < made.size(); ++i) EXPECT_LT(std::abs(made[i].kept - made[i - 1].kept), 0.002) << i;
}

TEST(Framing, StartsASuddenPanSmoothlyThoughItDoesNotFit) {
  std::vector<AffineMap> steps(100);
  for (int i = 40; i < 100; ++i) steps[i].origin.x = 12;
  const std::vector<Framed> made = framed(steps, {.edges = Edges::limit});
  const auto speed = [&](int i) {
    return steps[i].origin.x - made[i].correction.origin.x + made[i - 1].correction.origin.x;
  };
  for (int i = 2; i < 100; ++i) EXPECT_LT(std::abs(speed(i) - speed(i - 1)), 2) << i;
}

}  // namespace
}  // namespace keen::test
