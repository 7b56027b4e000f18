#include "kernels/inspect/score/pitch/float_taps.h"
#include "tests/support/errors.h"
#include "tests/support/scenes.h"

namespace keen::test {
namespace {

TEST(FloatTaps, RoundEachProductAsIntegersDo) {
  Random random(1);
  for (int round = 0; round < 20000; ++round) {
    int16_t weights[4];
    int values[4], expected = 0;
    for (int i = 0; i < 4; ++i) {
      weights[i] = static_cast<int16_t>(random.between(-kQ15One, kQ15One) | 1);
      // With an odd weight, only these lie half way between two results.
      values[i] = random.one_in(4) ? random.one_in(2) ? 16384 : -16384 : random.between(INT16_MIN, INT16_MAX);
      expected += scale(values[i], weights[i]);
    }
    const Lifted first = Lifted::of(values[0] + values[1] / 4) - Lifted::of(values[1] / 4);
    ASSERT_EQ(FloatTaps<4>(weights).sum(
                  {first, Lifted::of(values[1]), Lifted::of(values[2]), Lifted::of(values[3])}),
              expected);
  }
}

TEST(Inspection, GivesOneExactBoxInCornersAndForLines) {
  const std::vector<std::vector<Rect>> scenes{
      {{0, 0, 1, 1}, {319, 0, 1, 1}, {0, 239, 1, 1}, {317, 237, 3, 3}},
      {{0, 100, 320, 1}},
      {{77, 0, 1, 240}},
      {{0, 0, 320, 1}},
      {{319, 0, 1, 240}}};
  for (const double pitch : {4.0, 9.48, 41.3}) {
    for (const auto& scene : scenes) {
      const Image image = panel({.pitch_x = pitch, .pitch_y = pitch * 0.8});
      for (const Rect& box : scene) add(image, box, 50);
      EXPECT_THAT(boxes_of(inspect(image)), testing::UnorderedElementsAreArray(scene)) << pitch;
    }
  }
}

TEST(Inspection, FaultsInManyCellsCastNoGhosts) {
  const Image image = panel({.pitch_x = 40, .pitch_y = 40}, 400, 400);
  std::vector<Rect> faults;
  for (const auto& [column, row] : {std::pair{3, 3}, {5, 3}, {4, 6}, {6, 4}, {7, 7}, {3, 5}}) {
    add(image, faults.emplace_back(Rect{column * 40 + 9, row * 40 + 9, 2, 2}), 50);
  }
  EXPECT_THAT(boxes_of(inspect(image)), testing::UnorderedElementsAreArray(faults));
}

TEST(Inspection, ManyOrLargeFaultsDoNotPassForNoise) {
  for (const int lines : {5, 10, 14}) {
    const Image image = panel({}, 640, 480);
    for (int i = 0; i < lines; ++i) add(image, {11 + i * 620 / lines + i * i % 7, 0, 1, 480}, -40);
    const Inspection found = inspect(image);
    EXPECT_EQ(found.verdict, Verdict::fail) << lines;
    EXPECT_LT(found.noise, 4) << lines;
  }
  const Image image = panel({}, 640, 480);
  add(image, {0, 200, 640, 60}, -40);
  EXPECT_EQ(inspect(image).verdict, Verdict::fail);
}

TEST(Inspection, ALineFarStrongerThanThePatternIsNotLearntAsOne) {
  for (const int contrast : {20, 60, 220}) {
    for (const Rect& line : {Rect{0, 150, 320, 1}, {0, 100, 320, 2}, {190, 0, 1, 240}}) {
      const Image image = panel({.pitch_x = 9, .pitch_y = 7, .noise = 8});
      repaint(image, image.plane().bounds(), [](int, int, int old) { return old / 8.0; });
      Inspector running;
      ASSERT_EQ(inspect(running, image).verdict, Verdict::pass);
      add(image, line, contrast);
      EXPECT_EQ(inspect(running, image).verdict, Verdict::fail) << line << ", " << contrast;
      EXPECT_EQ(inspect(image).verdict, Verdict::fail) << line << ", " << contrast;
      const Image bare = panel({.pitch_x = 0, .pitch_y = 0});
      add(bare, line, -contrast);
      EXPECT_EQ(inspect(bare).verdict, Verdict::no_pattern) << line << ", " << contrast;
    }
  }
}

TEST(Inspection, MeasuresLongCellsAndIgnoresAHotPixel) {
  const PanelSpec long_cells{.pitch_x = 5.5, .pitch_y = 100, .angle = 3};
  EXPECT_TRUE(same_lattice(inspect(panel(long_cells, 640, 480)).lattice, long_cells.lattice()));
  const Image ten_bits = panel({}, 320, 240, 10);
  Plane deep = ten_bits.plane();
  deep.bits = 16;
  deep.set(100, 100, 0, 65535);
  const Inspection found = Inspector().inspect(Executor::reference(), {deep}, {});
  EXPECT_TRUE(same_lattice(found.lattice, PanelSpec().lattice()));
  EXPECT_EQ(boxes_of(found), (std::vector<Rect>{{100, 100, 1, 1}}));
}

TEST(Inspection, ReportsPolarityAreaAndScoreAndKeepsToLimits) {
  const Image image = panel({});
  add(image, {50, 60, 3, 2}, -50);
  add(image, {200, 100, 1, 1}, 30);
  const Inspection found = inspect(image);
  ASSERT_EQ(found.defects.size(), 2U);
  EXPECT_EQ(found.verdict, Verdict::fail);
  EXPECT_NEAR(found.noise, 2.3, 0.25);  // the panel's 2, and the reference's share
  EXPECT_EQ(std::tuple(found.defects[0].area, found.defects[0].bright, found.defects[1].bright),
            std::tuple(6, false, true));
  EXPECT_NEAR(found.defects[1].score, 30 / found.noise, 3);

  EXPECT_EQ(inspect(image, {{.min_area = 2}}).defects.size(), 1U);
  EXPECT_EQ(inspect(image, {{.min_contrast = 40}}).defects.size(), 1U);
  EXPECT_EQ(inspect(image, {{.threshold = found.defects[1].score + 0.1}}).defects.size(), 1U);
  EXPECT_EQ(inspect(image, {{.threshold = found.defects[0].score + 0.1}}).verdict, Verdict::pass);
  const Inspection cut = inspect(image, {{.max_defects = 1}});
  EXPECT_TRUE(cut.truncated);
  EXPECT_EQ(cut.defects, std::vector{found.defects[0]});
}

TEST(Inspection, BlankSaturatedAndPatternlessFramesHaveNoPattern) {
  std::vector<Image> frames;
  frames.emplace_back(320, 240);
  add(frames.emplace_back(320, 240), {0, 0, 320, 240}, 255);
  frames.push_back(panel({.pitch_x = 0, .pitch_y = 0}));
  frames.push_back(panel({.pitch_x = 0, .pitch_y = 0, .noise = 20}));
  frames.push_back(panel({.pitch_x = 0, .pitch_y = 0}));
  for (int x = 0; x < 320; ++x) add(frames.back(), {x, 0, 1, 240}, -x / 3);
  frames.push_back(panel({}, 1, 1));
  frames.push_back(panel({}, 9, 7));
  Inspector running;
  const Image good = panel({});
  for (const Image& frame : frames) {
    EXPECT_EQ(inspect(frame).verdict, Verdict::no_pattern);
    EXPECT_EQ(inspect(frame, {{}, {{24.3, 0}, {0, 18.7}}}).verdict, Verdict::no_pattern);
    EXPECT_EQ(inspect(running, good).verdict, Verdict::pass);
    EXPECT_EQ(inspect(running, frame).verdict, Verdict::no_pattern);
  }
}

TEST(Inspection, FollowsRelearnWhenTheProductChanges) {
  const Image first = panel({});
  const Image second = panel({.pitch_x = 13.1, .angle = 20});
  Inspector automatic, fixed;
  const InspectSettings never{{}, {}, false};
  inspect(automatic, first);
  EXPECT_EQ(inspect(automatic, second).verdict, Verdict::pass);
  EXPECT_NEAR(automatic.measured_lattice().a.length(), 13.1, 0.05);
  inspect(fixed, first, never);
  EXPECT_TRUE(inspect(fixed, second, never).reason == Reason::pattern_changed);
  EXPECT_EQ(inspect(fixed, second, never).verdict, Verdict::fail);
  EXPECT_EQ(inspect(fixed, panel({.noise = 4}), never).verdict, Verdict::pass);
}

TEST(Inspection, TakesAGivenPitchAlongOneAxis) {
  const Image image = panel({});
  add(image, {0, 0, 2, 2}, 50);
  const Inspection found = inspect(image, {{}, {{24.3, 0}, {}}});
  EXPECT_EQ(boxes_of(found), (std::vector<Rect>{{0, 0, 2, 2}}));
  EXPECT_EQ(found.lattice, (Lattice{{24.3, 0}, {}}));
}

TEST(Inspection, FindsTheSameAtAnyDepth) {
  const Image shallow = panel({});
  add(shallow, {90, 91, 2, 1}, 40);
  for (const int shift : {2, 4, 8}) {
    const Image deep(320, 240, 1, 16);
    for (int i = 0; i < 320 * 240; ++i)
      deep.plane().set(i % 320, i / 320, 0, shallow.plane().sample(i % 320, i / 320) << shift);
    EXPECT_EQ(inspect(deep).defects, inspect(shallow).defects) << shift;
    EXPECT_THAT(error_of([&] {
                  Inspector().inspect(Executor::reference(), {.plane = deep.plane(), .bit_depth = 8}, {});
                }),
                HasSubstr("bit-depth"));
  }
}

/// A panel in some layout of channels, with defects that range from none to very many.
LumaSource random_frame(Random& random, const PanelSpec& spec, const Plane& plane, bool big_endian) {
  const Image grey = panel(spec, plane.width, plane.height, plane.bits);
  for (int count = random.one_in(3) ? 300 : random.between(0, 6); count > 0; --count) {
    const Rect blot{random.between(0, plane.width - 1), random.between(0, plane.height - 1),
                    random.between(1, 5), random.between(1, 9)};
    add(grey, intersection(blot, plane.bounds()),
        random.between(-50, 50) * (1 << (plane.bits - 8)) / (count % 2 ? 1 : 6));
  }
  for (int y = 0; y < plane.height; ++y) {
    for (int i = 0; i < plane.row_samples(); ++i) {
      const int value =
          (grey.plane().sample(i / plane.channels, y) & plane.max_value()) * (8 - i % plane.channels) / 8;
      plane.set(0, y, i, big_endian ? (value & 255) << 8 | value >> 8 : value);
    }
  }
  return {plane, plane.channels >= 3, {plane.channels - 1, plane.channels / 3, 0}, big_endian};
}

using Chain = EveryBackend;

TEST_P(Chain, MatchesTheReference) {
  Random random(4);
  int failed = 0, truncated = 0;
  for (int round = 0; round < 40; ++round) {
    const int bits = random.one_in(2) ? 8 : random.one_in(3) ? 10 : 16;
    const int channels = random.one_in(2) ? 1 : random.between(1, 4);
    const bool big_endian = bits == 16 && random.one_in(2);
    const TestPlane frame(random, random.between(24, round == 0 ? 900 : 260) & (round % 2 ? ~0 : ~7),
                          random.between(20, round == 0 ? 700 : 200), channels, bits);
    const PanelSpec spec{random.uniform(3, 25), random.one_in(5) ? 0 : random.uniform(3, 25),
                         random.uniform(-90, 90), random.uniform(0, 3)};
    InspectSettings settings{{.threshold = random.uniform(round % 8 == 7 ? 1 : 3, 8),
                              .min_area = random.between(1, 3),
                              .max_defects = random.one_in(2) ? random.between(1, 4) : 256,
                              .heat_map = true}};
    if (random.one_in(4)) {
      const auto mask = std::make_shared<Image>(frame.plane().width, frame.plane().height);
      add(*mask, {random.between(0, 9), random.between(0, 9), random.between(1, 15), random.between(1, 11)},
          1);
      settings.mask = mask;
    }
    if (random.one_in(2)) settings.lattice = spec.lattice();
    Inspector plain, fast;
    for (int repeat = 0; repeat < 2; ++repeat) {
      LumaSource source = random_frame(random, spec, frame.plane(), big_endian);
      const Inspection expected = plain.inspect(Executor::reference(), source, settings);
      TestPlane::run(executor(), frame, frame, [&](const Plane& placed, const Plane&) {
        source.plane = placed;
        ASSERT_EQ(fast.inspect(executor(), source, settings), expected) << "round " << round;
      });
      failed += expected.verdict == Verdict::fail;
      truncated += expected.truncated;
    }
  }
  EXPECT_GT(failed, 30);
  EXPECT_GT(truncated, 3);
}

KEEN_ON_EVERY_BACKEND(Chain);

}  // namespace
}  // namespace keen::test
