// What real material and real lines add to a clean panel.
#include <gmock/gmock.h>

#include "kernels/lattice/probe.h"
#include "tests/support/scenes.h"

namespace keen::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// Exactly one box, which covers half of the truth or more and reaches at most `slack` beyond it.
testing::AssertionResult finds_only(const Inspection& found, const Rect& truth, int slack = 16) {
  const std::vector<Rect> boxes = boxes_of(found);
  const Rect common = boxes.size() == 1 ? intersection(boxes[0], truth) : Rect{};
  if (2 * common.width * common.height >= truth.width * truth.height &&
      intersection(boxes[0], truth.grown(slack)) == boxes[0])
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "wanted " << truth << ", got " << testing::PrintToString(boxes);
}

TEST(Pooling, FindsFaultsThatNoPixelShows) {
  const std::pair<Rect, int> faults[] = {
      {{200, 100, 8, 8}, -5}, {{301, 40, 2, 150}, 5}, {{100, 201, 200, 3}, -4}};
  for (const double pitch : {6.4, 24.3, 70.0}) {
    for (const auto& [box, contrast] : faults) {
      const Image image = panel({.pitch_x = pitch, .pitch_y = 0.8 * pitch}, 480, 320);
      add(image, box, contrast);
      const Inspection found = inspect(image);
      ASSERT_TRUE(finds_only(found, box)) << pitch;
      EXPECT_EQ(found.defects[0].bright, contrast > 0);
      EXPECT_GE(found.defects[0].score, 6.5);
      EXPECT_EQ(inspect(image, {{.min_contrast = 12}}).verdict, Verdict::pass);
    }
  }
}

TEST(Pooling, FindsKnotsStreaksAndDisturbedWeave) {
  for (int seed = 1; seed <= 5; ++seed)
    EXPECT_THAT(boxes_of(inspect(weave(768, 256, seed))), IsEmpty()) << seed;
  for (const auto& [box, contrast] : {std::pair{Rect{300, 90, 7, 7}, -24}, {{500, 0, 3, 256}, 16}}) {
    const Image image = weave(768, 256);
    add(image, box, contrast);
    EXPECT_TRUE(finds_only(inspect(image), box));
  }
  const Image image = weave(768, 256);
  repaint(image, {400, 100, 12, 30}, [](int, int, int old) { return 240 - old; });
  EXPECT_TRUE(finds_only(inspect(image), {400, 100, 12, 30}));
  const Image beaten = weave(768, 256);
  repaint(beaten, {100, 120, 400, 5}, [](int x, int, int old) { return old + (x % 2 ? 15 : -15); });
  EXPECT_TRUE(finds_only(inspect(beaten), {100, 120, 400, 5}));
}

TEST(Pooling, TheRimOfAWeaveIsAsSensitiveAsItsMiddle) {
  const auto score_at = [](int y) {
    const Image image = weave(768, 256);
    add(image, {300, y, 7, 7}, -40);
    return inspect(image).score;
  };
  for (const int y : {12, 236}) EXPECT_GT(score_at(y), 0.7 * score_at(120)) << y;
}

TEST(Tolerance, UnevenLightRaisesNoAlarmAndHidesNothing) {
  for (const double pitch : {7.3, 24.3, 110.0}) {
    const Image image = panel({.pitch_x = pitch, .pitch_y = 0.8 * pitch, .angle = 4}, 800, 600);
    repaint(image, image.plane().bounds(), [](int x, int y, int old) {
      return old * (0.75 + x / 1800.0) *
             (1 - 0.35 * (std::pow(x / 400.0 - 1, 2) + std::pow(y / 300.0 - 1, 2)) / 2);
    });
    EXPECT_THAT(boxes_of(inspect(image)), IsEmpty()) << pitch;
    add(image, {5, 590, 1, 1}, 35);
    EXPECT_THAT(boxes_of(inspect(image)), ElementsAre(Rect{5, 590, 1, 1})) << pitch;
  }
}

TEST(Tolerance, LensAndPerspectiveRaiseNoAlarm) {
  for (const double pitch : {9.48, 31.0}) {
    const Image sharp =
        panel({.pitch_x = 2 * pitch, .pitch_y = 1.6 * pitch, .noise = 0, .blur = 1.6}, 1800, 1400, 16);
    const Image image(800, 600);
    Random random(3);
    repaint(image, image.plane().bounds(), [&](int x, int y, int) {
      const Vec2 p{x - 400.0, y - 300.0};
      const Vec2 bent = p * ((1 + 0.02 * dot(p, p) / 250000) / (1 + 4e-5 * p.x + 3e-5 * p.y));
      return interpolate(sharp.plane(), bent * 2 + Vec2{900, 700}) / 257 + 2 * random.normal_pair().first;
    });
    EXPECT_THAT(boxes_of(inspect(image)), IsEmpty()) << pitch;
    add(image, {700, 80, 2, 2}, 45);
    EXPECT_THAT(boxes_of(inspect(image)), ElementsAre(Rect{700, 80, 2, 2})) << pitch;
  }
}

TEST(Tolerance, FollowsAPitchThatDriftsOverTime) {
  for (const auto& [pitch, step] : {std::pair{12.3, 2e-4}, {90.0, 2e-4}, {40.0, 2e-3}}) {
    Inspector inspector;
    double now = pitch;
    for (int frame = 0; frame < 25; ++frame, now *= 1 + step) {
      const Image image = panel({.pitch_x = now, .pitch_y = 0.8 * pitch}, 400, 300, 8, frame);
      add(image, {100, 100, 2, 2}, 40);
      ASSERT_THAT(boxes_of(inspect(inspector, image)), ElementsAre(Rect{100, 100, 2, 2}))
          << pitch << ", frame " << frame;
    }
    EXPECT_NEAR(inspector.measured_lattice().a.x, now, 0.004 * pitch);
  }
}

TEST(Tolerance, LargeDefectsDoNotHideThemselves) {
  Random random(5);
  const std::function<double(int, int, int)> faults[] = {
      [](int, int, int old) { return old - 12; }, [](int, int, int) { return 128; },
      [&](int, int, int old) { return old + 8 * random.normal_pair().first; }};
  for (const Rect& box : {Rect{100, 80, 330, 280}, {0, 150, 640, 150}, {250, 0, 180, 480}}) {
    for (const auto& fault : faults) {
      const Image image = panel({}, 640, 480);
      Inspector running;
      inspect(running, image);
      repaint(image, box, fault);
      for (const Inspection& found : {inspect(image), inspect(running, image)}) {
        ASSERT_EQ(found.verdict, Verdict::fail) << box << ", fault " << &fault - faults;
        EXPECT_TRUE(std::ranges::any_of(found.defects,
                                        [&](const Defect& d) { return !intersection(d.box, box).empty(); }));
        // Comparison shows a wide defect's outline, but cannot tell on which side of it the fault lies.
        EXPECT_FALSE(intersection(found.defects.at(0).box, box.grown(kCellSide)).empty())
            << box << ", fault " << &fault - faults;
        EXPECT_LT(found.noise, 3.5) << box << ", fault " << &fault - faults;
      }
    }
  }
}

TEST(Tolerance, AFrameOfDefectsIsCutShortAndSaysSo) {
  for (const int one_in : {600, 100, 20}) {
    const Image image = panel({}, 960, 720);
    Inspector running;
    inspect(running, image);
    Random random(6);
    repaint(image, image.plane().bounds(),
            [&](int, int, int old) { return random.one_in(one_in) ? old + 60 : old; });
    for (const Inspection& found :
         {inspect(image, {{.max_defects = 20}}), inspect(running, image, {{.max_defects = 20}})}) {
      EXPECT_TRUE(found.truncated) << one_in;
      EXPECT_EQ(found.defects.size(), 20U) << one_in;
    }
  }
}

TEST(Tolerance, AFrameThatIsSpoiltAllOverIsNotLearntInSilence) {
  for (const bool relearn : {true, false}) {
    Inspector inspector;
    const InspectSettings settings{{}, {}, relearn};
    inspect(inspector, panel({}), settings);
    EXPECT_EQ(inspect(inspector, panel({.noise = 12}), settings).reason, Reason::noise_rose);
    EXPECT_EQ(inspect(inspector, panel({.noise = 12}), settings).verdict,
              relearn ? Verdict::pass : Verdict::fail);
    EXPECT_EQ(inspect(inspector, panel({}), settings).verdict, Verdict::pass);
  }
}

/// Weave from `left` to `right`, with 40 px of selvedge at each side, on a background.
Image web(int left, int right, int background = 255, int seed = 1) {
  Image image = weave(1200, 256, seed);
  repaint(image, image.plane().bounds(), [=](int x, int y, int old) {
    if (x < left || x >= right) return background == 255 ? 255 : background + (old * 7 + x * y) % 9;
    return x < left + 40 || x >= right - 40 ? 90 + old / 8 + 50 * (y % 4 < 2) : old;
  });
  return image;
}

TEST(Material, BackgroundAndSelvedgeAreNotDefects) {
  for (const auto& [left, right, background] :
       {std::array{150, 1000, 255}, {700, 1180, 30}, {30, 450, 255}}) {
    const Inspection found = inspect(web(left, right, background));
    EXPECT_EQ(found.verdict, Verdict::pass) << left << testing::PrintToString(boxes_of(found));
    EXPECT_NEAR(found.inspected.x, left + 64, 24);
    EXPECT_NEAR(found.inspected.right(), right - 64, 24);
  }
  EXPECT_EQ(inspect(weave(1200, 256)).inspected, (Rect{0, 0, 1200, 256}));
  for (const double pitch : {9.48, 60.0}) {
    const Image image = panel({.pitch_x = pitch, .pitch_y = pitch}, 900, 300);
    add(image, {0, 0, 203, 300}, -255);
    const Inspection found = inspect(image);
    EXPECT_EQ(found.verdict, Verdict::pass) << pitch;
    EXPECT_NEAR(found.inspected.x, 203 + 24, 24) << pitch;
  }
}

TEST(Material, AHoleAtTheEdgeIsADefect) {
  for (const Rect& hole : {Rect{150, 80, 130, 60}, {900, 0, 100, 120}}) {
    const Image image = web(150, 1000);
    add(image, hole, 255);
    const Inspection found = inspect(image);
    ASSERT_EQ(found.verdict, Verdict::fail) << hole;
    EXPECT_FALSE(intersection(found.defects.at(0).box, hole).empty());
  }
}

TEST(Material, ANotchIsNotTakenForTheEdge) {
  for (const Rect& notch :
       {Rect{1152, 20, 48, 200}, {700, 20, 500, 200}, {0, 30, 30, 210}, {1152, 6, 48, 244}}) {
    Inspector inspector;
    const Image good = weave(1200, 256), notched = weave(1200, 256);
    add(notched, notch, 255);
    inspect(inspector, good);
    EXPECT_EQ(inspect(inspector, notched).verdict, Verdict::fail) << notch;
    const Inspection after = inspect(inspector, good);
    EXPECT_EQ(std::pair(after.verdict, after.inspected.width), std::pair(Verdict::pass, 1200)) << notch;
  }
}

TEST(Material, ASaturatedHoleDoesNotLowerTheNoise) {
  const Image image = weave(1600, 256);
  const double good = inspect(image).noise;
  add(image, {500, 0, 500, 256}, 255);
  const Inspection found = inspect(image);
  EXPECT_EQ(found.verdict, Verdict::fail);
  EXPECT_NEAR(found.noise, good, 0.1 * good);
}

TEST(Material, TheSensorsOwnPatternIsNoMaterial) {
  for (const int flicker : {0, 4}) {
    Image bare(320, 240);
    Random random(1);
    repaint(bare, bare.plane().bounds(), [&](int x, int y, int) {
      return 200 + x % 2 + flicker * std::sin(y / 3.0) + random.normal_pair().first;
    });
    Inspector inspector;
    if (flicker > 0) inspect(inspector, panel({}));
    EXPECT_EQ(inspect(inspector, bare).verdict, Verdict::no_pattern) << flicker;
  }
}

TEST(Material, MayWanderButNotNarrowOrGoMissing) {
  for (const bool relearn : {true, false}) {
    const InspectSettings settings{{}, {}, relearn};
    Inspector inspector;
    for (int shift = 0; shift <= 120; shift += 15) {
      const Inspection found = inspect(inspector, web(150 + shift, 1000 + shift, 255, shift), settings);
      EXPECT_EQ(found.verdict, Verdict::pass) << shift << testing::PrintToString(boxes_of(found));
    }
    EXPECT_EQ(inspect(inspector, web(0, 0), settings).verdict, Verdict::no_pattern);
    EXPECT_EQ(inspect(inspector, web(0, 0), settings).verdict, Verdict::no_pattern);
    EXPECT_EQ(inspect(inspector, web(270, 1120), settings).verdict, Verdict::pass);
    const Inspection torn = inspect(inspector, web(420, 1120), settings);
    EXPECT_EQ(std::pair(torn.verdict, torn.reason), std::pair(Verdict::fail, Reason::material_narrowed));
    EXPECT_EQ(inspect(inspector, web(420, 1120), settings).verdict, relearn ? Verdict::pass : Verdict::fail);
    const Inspection mended = inspect(inspector, web(270, 1120), settings);
    EXPECT_EQ(mended.verdict, Verdict::pass);
    EXPECT_LT(mended.inspected.x, 370);
  }
}

TEST(Mask, WhatItCoversIsNeitherJudgedNorAReference) {
  const Image image = panel({}, 640, 480);
  const auto mask = std::make_shared<Image>(640, 480);
  for (const Rect& label : {Rect{101, 53, 250, 190}, {0, 440, 640, 40}}) {
    repaint(image, label, [](int x, int y, int) { return x * y % 251; });
    add(*mask, label, 1);
  }
  EXPECT_THAT(boxes_of(inspect(image, {.mask = mask})), IsEmpty());
  add(image, {351, 100, 1, 1}, 40);
  EXPECT_THAT(boxes_of(inspect(image, {.mask = mask})), ElementsAre(Rect{351, 100, 1, 1}));
}

}  // namespace
}  // namespace keen::test
