// Finding a part at any angle and size, and accepting it or not.
#include <gmock/gmock.h>

#include "tests/support/pictures.h"
#include "tests/support/scenes.h"

namespace keen::test {
namespace {

constexpr int kWidth = 320, kHeight = 240;
/// Gives the distance from its edge, which is negative inside.
using Shape = double (*)(Vec2);

double box(Vec2 place, Vec2 half_size) {
  return std::max(std::abs(place.x) - half_size.x, std::abs(place.y) - half_size.y);
}
double with_hole(double distance, Vec2 place, Vec2 centre, double radius) {
  return std::max(distance, radius - (place - centre).length());
}
double bracket(Vec2 p) {
  return with_hole(std::min(box(p - Vec2{0, -20}, {55, 18}), box(p - Vec2{-35, 0}, {20, 38})), p, {30, -20},
                   8);
}
double small_bracket(Vec2 p) { return bracket(p * 2.5) / 2.5; }
double keyed_disc(Vec2 p) { return with_hole(p.length() - 60, p, {40, 0}, 7); }
double keyed_gear(Vec2 p) {
  return with_hole(p.length() - 55 - 5 * std::cos(12 * std::atan2(p.y, p.x)), p, {25, 0}, 6);
}
double square(Vec2 p) { return with_hole(box(p, {45, 45}), p, {}, 15); }

AffineMap pose_of(double degrees, Vec2 shift = {}, double scale = 1) {
  return AffineMap::of(shift, PanelSpec{.angle = degrees}.x_axis() * scale);
}

Image lying(Shape shape, const AffineMap& pose, uint64_t seed, double contrast = 120) {
  Random noise(seed);
  const AffineMap back = pose.inverse();
  return picture_of(kWidth, kHeight, [&](Vec2 pixel) {
    return 70 + contrast / 2 * std::erfc(shape(back(pixel - centre_of({0, 0, kWidth, kHeight})))) +
           2 * noise.normal_pair().first;
  });
}

/// The first lies upright in the middle.
AffineMap anyhow(int frame) {
  Random random(frame);
  const double degrees = random.uniform(-180, 180), scale = random.uniform(0.8, 1.24);
  return frame == 0 ? AffineMap{}
                    : pose_of(degrees, {random.uniform(-70, 70), random.uniform(-30, 30)}, scale);
}

InspectSettings taught_anyhow(Shape shape, double contrast = 120) {
  return taught(12, [&](int frame) { return lying(shape, anyhow(frame), frame, contrast); },
                {.pose_tolerance = {180, 0.25}, .features = Features::off});
}

InspectSettings taught_upright() {
  return taught(8, [](int frame) { return lying(bracket, pose_of(frame % 3, {1.0 * frame, 0}), frame); });
}

TEST(Pose, IsRightToHalfADegreeForFaintSmallAndSymmetricParts) {
  const struct {
    const char* name;
    Shape shape;
    double contrast, symmetry;
  } parts[] = {{"bracket", bracket, 120, 360},     {"faint", bracket, 8, 360},
               {"small", small_bracket, 120, 360}, {"disc", keyed_disc, 120, 360},
               {"gear", keyed_gear, 120, 360},     {"square", square, 120, 90}};
  for (const auto& [name, shape, contrast, symmetry] : parts) {
    const InspectSettings settings = taught_anyhow(shape, contrast);
    ASSERT_EQ(settings.method_name(), "template") << name;
    Inspector inspector;
    int flagged = 0;
    for (int frame = 100; frame < 130; ++frame) {
      const AffineMap truth = anyhow(frame);
      const Inspection found = inspect(inspector, lying(shape, truth, frame, contrast), settings);
      const AffineMap pose = found.pose.value_or(AffineMap{{999, 0}});
      EXPECT_NEAR(std::remainder(pose.degrees() - truth.degrees(), symmetry), 0, 0.5) << name << frame;
      EXPECT_NEAR(pose.scale(), truth.scale(), 0.01) << name << frame;
      EXPECT_LT((pose.origin - truth.origin).length(), 0.5) << name << frame;
      flagged += found.verdict != Verdict::pass;
    }
    EXPECT_LE(flagged, 1) << name;
  }
}

TEST(Pose, OutsideWhatWasTaughtIsFoundAndRefused) {
  InspectSettings settings = taught_upright();
  const auto judged = [&](const AffineMap& pose) {
    const Inspection found = inspect(lying(bracket, pose, 50), settings);
    EXPECT_NEAR(found.pose.value_or(pose_of(-77)).degrees(), pose.degrees(), 0.5);
    return std::pair(found.verdict, found.reason);
  };
  EXPECT_EQ(judged(pose_of(1, {80, 40})), std::pair(Verdict::pass, Reason::none));
  EXPECT_EQ(judged(pose_of(12)), std::pair(Verdict::fail, Reason::wrong_angle));
  EXPECT_EQ(judged(pose_of(150)), std::pair(Verdict::fail, Reason::wrong_angle));
  EXPECT_EQ(judged(pose_of(0, {}, 1.15)), std::pair(Verdict::fail, Reason::wrong_size));
  EXPECT_EQ(judged(pose_of(0, {115, 0})), std::pair(Verdict::fail, Reason::out_of_frame));
  settings.pose_tolerance = {100, -1};
  EXPECT_EQ(judged(pose_of(90)).second, Reason::none);
  EXPECT_EQ(judged(pose_of(150)).second, Reason::wrong_angle);
}

TEST(Pose, TwoTaughtWaysRoundDoNotLetTheOthersIn) {
  const InspectSettings settings =
      taught(12, [](int frame) { return lying(bracket, pose_of(180 * (frame % 2) + 0.3 * frame), frame); });
  EXPECT_EQ(inspect(lying(bracket, pose_of(-179), 50), settings).verdict, Verdict::pass);
  EXPECT_EQ(inspect(lying(bracket, pose_of(90), 50), settings).reason, Reason::wrong_angle);
}

TEST(Pose, AStrayAmongThoseTaughtWidensNothing) {
  for (const int stray : {0, 5}) {
    const InspectSettings settings = taught(
        12, [&](int frame) { return lying(bracket, pose_of(frame == stray ? 180 : frame % 3), frame); });
    EXPECT_EQ(inspect(lying(bracket, pose_of(1), 50), settings).verdict, Verdict::pass);
    for (const int degrees : {90, 180})
      EXPECT_EQ(inspect(lying(bracket, pose_of(degrees), 50), settings).reason, Reason::wrong_angle);
  }
  const InspectSettings settings = taught(
      12, [](int frame) { return lying(bracket, pose_of(30 * frame, {}, frame == 5 ? 0.85 : 1), frame); });
  EXPECT_EQ(inspect(lying(bracket, pose_of(40, {}, 0.9), 50), settings).reason, Reason::wrong_size);
}

TEST(Pose, AllOfALoosePartIsJudged) {
  const Shape with_washer = [](Vec2 p) { return std::min(bracket(p), (p - Vec2{35, 28}).length() - 4); };
  const Shape broken = [](Vec2 p) {
    return std::min(std::max(bracket(p), p.x - 45), (p - Vec2{35, 28}).length() - 4);
  };
  // The first frame cuts off an end.
  const InspectSettings settings = taught(12, [&](int frame) {
    return lying(with_washer, pose_of(30 * frame, {frame == 0 ? 125.0 : 0, 0}), frame);
  });
  EXPECT_EQ(inspect(lying(with_washer, pose_of(40), 50), settings).verdict, Verdict::pass);
  for (const Shape faulty : {broken, +bracket})
    EXPECT_EQ(inspect(lying(faulty, pose_of(40), 50), settings).verdict, Verdict::fail);
}

TEST(Pose, ALoosePartHasItsMaskAndNotItsBelt) {
  InspectSettings settings = taught_anyhow(bracket);
  const Image image = lying(bracket, pose_of(90), 50);
  add(image, {10, 10, 12, 12}, 60);
  EXPECT_EQ(inspect(image, settings).verdict, Verdict::pass);
  // A quarter turn takes the part's (-35, 15) to (-15, -35).
  add(image, {kWidth / 2 - 17, kHeight / 2 - 37, 4, 4}, -50);
  EXPECT_THAT(boxes_of(inspect(image, settings)),
              testing::ElementsAre(Rect{kWidth / 2 - 17, kHeight / 2 - 37, 4, 4}));
  const auto mask = std::make_shared<Image>(kWidth, kHeight);
  add(*mask, {kWidth / 2 - 41, kHeight / 2 + 9, 12, 12}, 1);
  settings.mask = mask;
  EXPECT_EQ(inspect(image, settings).verdict, Verdict::pass);
  EXPECT_EQ(inspect(lying(bracket, {}, 50, 0), settings).verdict, Verdict::no_pattern);
  EXPECT_EQ(inspect(lying(keyed_disc, {}, 50), settings).verdict, Verdict::fail);
}

using AnyPose = EveryBackend;

TEST_P(AnyPose, IsJudgedAsTheReferenceDoes) {
  for (const Shape shape : {bracket, keyed_gear}) {
    InspectSettings settings = shape == bracket ? taught_upright() : taught_anyhow(shape);
    settings.heat_map = true;
    Inspector plain, fast;
    DeviceArray<> memory;
    for (int frame = 0; frame < 6; ++frame) {
      const Image image = lying(shape, anyhow(frame), 50 + frame, frame == 5 ? 0 : 120);
      add(image, {150, 110, 5, 5}, -40);
      const Inspection expected = plain.inspect(Executor::reference(), {image.plane()}, settings);
      ASSERT_EQ(fast.inspect(executor(), {placed(executor(), image.plane(), memory)}, settings), expected)
          << frame;
      EXPECT_EQ(expected.pose.has_value(), frame < 5);
    }
  }
}

KEEN_ON_EVERY_BACKEND(AnyPose);

}  // namespace
}  // namespace keen::test
