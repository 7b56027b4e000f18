// A frame that could not have been judged does not pass, and the next good one does.
#include <gmock/gmock.h>

#include "kernels/inspect/line_scan/scanner.h"
#include "tests/support/scenes.h"

namespace keen::test {
namespace {

Image blurred(const Image& sharp) {
  constexpr int kRadius = 4;
  const Plane& from = sharp.plane();
  Image image(from.width, from.height);
  Random random(1);
  repaint(image, from.bounds(), [&](int x, int y, int) {
    double sum = 0;
    for (int dy = -kRadius; dy <= kRadius; ++dy) {
      for (int dx = -kRadius; dx <= kRadius; ++dx)
        sum += from.sample(replicate(x + dx, from.width), replicate(y + dy, from.height));
    }
    return sum / std::pow(2 * kRadius + 1, 2) + 1.5 * random.normal_pair().first;
  });
  return image;
}

Image with_light(Image image, double gain, double noise = 0) {
  Random random(2);
  repaint(image, image.plane().bounds(),
          [&](int, int, int old) { return old * gain + noise * random.normal_pair().first; });
  return image;
}

void check_reasons(const std::function<Image(int)>& draw, const InspectSettings& settings) {
  const std::pair<Image, Reason> troubles[] = {{with_light(draw(21), 0.3), Reason::too_dark},
                                               {with_light(draw(22), 1.9), Reason::clipped},
                                               {blurred(draw(23)), Reason::out_of_focus},
                                               {with_light(draw(24), 1, 12), Reason::noise_rose}};
  Inspector inspector;
  ASSERT_EQ(inspect(inspector, draw(20), settings).verdict, Verdict::pass);
  for (const auto& [image, reason] : troubles) {
    SCOPED_TRACE(testing::Message() << "reason " << static_cast<int>(reason));
    for (int repeat = 0; repeat < 3; ++repeat) {
      const Inspection found = inspect(inspector, image, settings);
      EXPECT_EQ(std::pair(found.verdict, found.reason), std::pair(Verdict::fail, reason));
    }
    EXPECT_EQ(inspect(inspector, draw(30), settings).verdict, Verdict::pass);
    if (settings.recipe) {
      EXPECT_EQ(inspect(image, settings).reason, reason);
    }
  }
}

Image cells(int frame) { return panel({}, 320, 240, 8, frame); }
Image web(int frame) { return paper(320, 240, frame); }
Image small_part(int frame) { return panel({.part = true}, 320, 240, 8, frame); }

TEST(HealthMonitor, NamesEachTroubleOfAPattern) { check_reasons(cells, {.relearn = false}); }
TEST(HealthMonitor, NamesEachTroubleOfATaughtPattern) {
  check_reasons(cells, taught(6, cells, {&kPitchMethod}));
}
TEST(HealthMonitor, NamesEachTroubleOfATexture) {
  check_reasons(web, {.relearn = false, .method = &kTextureMethod});
}
TEST(HealthMonitor, NamesEachTroubleOfATaughtTexture) { check_reasons(web, taught(6, web)); }
TEST(HealthMonitor, NamesEachTroubleOfAPart) { check_reasons(small_part, taught(6, small_part)); }

TEST(HealthMonitor, AFlatFrameAfterAGoodOneDoesNotPass) {
  const auto flat = [](int frame, double noise) {
    Image image(320, 240);
    Random random(frame);
    repaint(image, image.plane().bounds(),
            [&](int, int, int) { return 140 + noise * random.normal_pair().first; });
    return image;
  };
  const std::function<Image(int)> film = [&](int frame) { return flat(frame, 2); };
  const std::pair<std::function<Image(int)>, const Method*> materials[] = {{cells, &kPitchMethod},
                                                                           {web, &kTextureMethod},
                                                                           {film, &kTextureMethod},
                                                                           {small_part, &kTemplateMethod}};
  for (const auto& [draw, method] : materials) {
    std::vector<InspectSettings> ways{taught(6, draw, {method})};
    if (method != &kTemplateMethod) ways.push_back({.method = method});
    for (const InspectSettings& settings : ways) {
      SCOPED_TRACE(testing::Message() << "method " << method->name << ", model " << settings.recipe);
      Inspector inspector;
      ASSERT_EQ(inspect(inspector, draw(20), settings).verdict, Verdict::pass);
      for (int repeat = 0; repeat < 3; ++repeat)
        EXPECT_NE(inspect(inspector, flat(0, 0), settings).verdict, Verdict::pass);
      EXPECT_EQ(inspect(inspector, draw(21), settings).verdict, Verdict::pass);
    }
  }
}

TEST(HealthMonitor, SmallStepsDoNotAddUpUnnoticed) {
  for (const bool light : {true, false}) {
    Inspector inspector;
    Reason reason = Reason::none;
    for (int step = 0; step < 16; ++step) {
      const double change = std::pow(1.1, step);
      const Image image =
          light ? with_light(cells(step), 1 / change) : panel({.noise = 2 * change}, 320, 240, 8, step);
      reason = inspect(inspector, image, {.relearn = false}).reason;
    }
    EXPECT_EQ(reason, light ? Reason::too_dark : Reason::noise_rose);
  }
}

TEST(HealthMonitor, AStalledWebFailsUntilItMovesAgain) {
  for (const Method* method : {&kPitchMethod, &kTextureMethod}) {
    const Image web = method == &kPitchMethod ? panel({}, 320, 1536) : paper(320, 1536, 1);
    Random random(3);
    repaint(web, {0, 512, 320, 512},
            [&](int x, int, int) { return web.plane().sample(x, 511) + 1.5 * random.normal_pair().first; });
    const InspectSettings settings{.relearn = false, .method = method, .line_scan = true};
    LineScanner scanner;
    std::vector<WebReport> reports;
    for (int top = 0; top < 1536; top += 128) {
      scan_piece(scanner, one_core(), {web.plane().crop({0, top, 320, 128})}, settings, 128);
      reports.push_back(scanner.take_report(settings));
    }
    EXPECT_EQ(reports[2].verdict, Verdict::pass);
    EXPECT_EQ(std::pair(reports[6].verdict, reports[6].reason), std::pair(Verdict::fail, Reason::stalled));
    EXPECT_EQ(reports[11].verdict, Verdict::pass);
  }
}

TEST(HealthMonitor, ARecipeKnowsAnotherProductAndANarrowWebInTheFirstFrame) {
  const InspectSettings settings = taught(6, cells, {&kPitchMethod});
  EXPECT_EQ(inspect(panel({.pitch_x = 17}), settings).reason, Reason::pattern_changed);
  const Image narrow = cells(9);
  add(narrow, {0, 0, 128, 240}, -255);
  EXPECT_EQ(inspect(narrow, settings).verdict, Verdict::fail);
  EXPECT_EQ(inspect(cells(9), taught(6, web)).verdict, Verdict::fail);
}

}  // namespace
}  // namespace keen::test
