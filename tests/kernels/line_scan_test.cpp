#include "kernels/inspect/line_scan/scanner.h"

#include <gmock/gmock.h>

#include "tests/support/executors.h"
#include "tests/support/scenes.h"

namespace keen::test {
namespace {

using testing::UnorderedElementsAreArray;

/// Feeds a web in pieces, and gives all defects in the web's own rows. It checks that no line is declared
/// inspected before its defects have been reported.
std::vector<Defect> scan(const Plane& web, const std::function<int()>& next_height,
                         const std::function<Executor()>& next_executor,
                         const InspectSettings& settings = {}) {
  LineScanner scanner;
  std::vector<Defect> defects;
  int64_t through = 0;
  const auto take = [&] {
    const WebReport report = scanner.take_report(settings);
    for (Defect defect : report.defects) {
      EXPECT_GE(defect.web_line, through);
      EXPECT_EQ(defect.web_line, report.first_line + defect.box.y);
      defect.box.y = static_cast<int>(defect.web_line);
      defects.push_back(defect);
    }
    EXPECT_EQ(report.verdict == Verdict::fail, !report.defects.empty());
    EXPECT_GE(report.inspected_through, through);
    through = report.inspected_through;
    if (through == 0 && report.defects.empty()) {
      EXPECT_EQ(report.verdict, Verdict::pending);
    }
  };
  DeviceArray<> placed;
  for (int top = 0, height = 0; top < web.height; top += height) {
    height = std::min(next_height(), web.height - top);
    const Executor executor = next_executor();
    const Plane piece = web.crop({0, top, web.width, height});
    const Plane copy = placed.plane_like(executor, piece);
    executor.upload(copy_between(piece, copy));
    scan_piece(scanner, executor, {copy}, settings, 128);
    executor.wait();
    take();
  }
  scanner.close(next_executor(), settings);
  take();
  EXPECT_EQ(through, web.height);
  std::sort(defects.begin(), defects.end(), [](const Defect& a, const Defect& b) {
    return std::pair(a.web_line, a.box.x) < std::pair(b.web_line, b.box.x);
  });
  return defects;
}

using LineScan = EveryBackend;

TEST_P(LineScan, AnyCutGivesTheSameDefectsEachOnce) {
  const Image web = panel({.pitch_x = 13.7, .pitch_y = 11.1, .angle = 2}, 300, 1013);
  // Seams lie at lines 144, 272, 400 and so on.
  const std::vector<Rect> faults{{0, 0, 2, 2},       {50, 140, 5, 9},  {120, 271, 1, 1}, {200, 272, 1, 1},
                                 {250, 300, 2, 420}, {0, 783, 200, 2}, {90, 1012, 3, 1}};
  for (const Rect& fault : faults) add(web, fault, 50);
  add(web, {100, 524, 9, 9}, -6);

  const std::vector<Defect> whole = scan(
      web.plane(), [] { return 1013; }, Executor::reference);
  std::vector<Rect> sharp = boxes_of({.defects = whole});
  EXPECT_EQ(std::erase_if(sharp, [](const Rect& box) { return box.contains(104, 528); }), 1U);
  EXPECT_THAT(sharp, UnorderedElementsAreArray(faults));
  const auto own = [&] { return executor(); };
  for (const int height : {1, 7, 128, 160, 500})
    EXPECT_EQ(scan(
                  web.plane(), [=] { return height; }, own),
              whole)
        << height;
  Random random(2);
  const auto either = [&] { return random.one_in(2) ? executor() : one_core(); };
  EXPECT_EQ(scan(
                web.plane(), [&] { return random.between(1, 90); }, either),
            whole);
}

KEEN_ON_EVERY_BACKEND(LineScan);

TEST(Web, AnEndlessStreakIsReportedInParts) {
  const Image web = panel({}, 200, 3 * kLongestDefect);
  add(web, {77, 100, 1, web.plane().height - 100}, 50);
  const std::vector<Defect> parts = scan(
      web.plane(), [] { return 100; }, one_core);
  ASSERT_GE(parts.size(), 3U);
  int line = 100;
  for (const Defect& part : parts) {
    EXPECT_EQ(part.box, (Rect{77, line, 1, part.box.height}));
    EXPECT_LT(part.box.height, kLongestDefect + 128);
    EXPECT_EQ(part.continues, &part != &parts.back());
    line = part.box.bottom();
  }
  EXPECT_EQ(line, web.plane().height);
}

TEST(Web, MinAreaCountsBothSidesOfASeam) {
  const Image web = panel({}, 200, 400);
  add(web, {50, 141, 2, 6}, 50);
  add(web, {150, 143, 2, 2}, 50);
  EXPECT_EQ(boxes_of({.defects = scan(web.plane(), [] { return 50; }, one_core, {{.min_area = 10}})}),
            (std::vector<Rect>{{50, 141, 2, 6}}));
}

TEST(Web, LinesThatCannotBeJudgedDoNotPass) {
  LineScanner scanner;
  const Image blank(200, 400), sliver = panel({}, 200, 1);
  scan_piece(scanner, one_core(), {blank.plane()}, {}, 128);
  EXPECT_EQ(scanner.take_report({}).verdict, Verdict::no_pattern);
  scan_piece(scanner, one_core(), {sliver.plane()}, {}, 128);
  EXPECT_EQ(scanner.take_report({}).verdict, Verdict::no_pattern);
  scanner.close(one_core(), {});
  scanner.take_report({});
  scan_piece(scanner, one_core(), {sliver.plane()}, {}, 128);
  scanner.close(one_core(), {});
  EXPECT_EQ(scanner.take_report({}).verdict, Verdict::no_pattern);
}

}  // namespace
}  // namespace keen::test
