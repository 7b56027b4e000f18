#include <regex>

#include "kernels/cascade/detector.h"
#include "kernels/cascade/group.h"
#include "kernels/cascade/integral.h"
#include "tests/support/cascade_files.h"
#include "tests/support/errors.h"
#include "tests/support/harness.h"
#include "tests/support/one_at_a_time.h"
#include "tests/support/pictures.h"
#include "tests/support/random_cascade.h"

namespace keen::test {
namespace {

using Boxes = std::vector<Detection>;

Boxes detect(const Executor& executor, const Cascade& cascade, const Image& image,
             const DetectSettings& settings) {
  DeviceArray<> memory;
  return OneAtATime<Detector>(cascade).run(executor, {placed(executor, image.plane(), memory)}, settings);
}

Image white(int width, int height) {
  Image image(width, height);
  std::fill_n(image.plane().data, image.plane().span_bytes(), 255);
  return image;
}

class Detecting : public EveryBackend {};
KEEN_ON_EVERY_BACKEND(Detecting);

TEST_P(Detecting, FindsTheWindowsOfTheReference) {
  Random random(5);
  size_t windows = 0;
  for (int round = 0; round < 24; ++round) {
    const bool lbp = round % 3 == 0, tilted = round % 3 == 1, largest = round < 3;
    const Cascade cascade =
        largest ? random_cascade(random, tilted ? 39 : 78, 128, lbp, tilted)
                : random_cascade(random, random.between(3, 30), random.between(3, 30), lbp, tilted);
    const Texture texture(round, 3);
    const Image image =
        picture_of(cascade.width + random.between(0, 180), cascade.height + random.between(0, 140),
                   [&](Vec2 p) { return p.x > 50 && p.x < 75 ? 255 : 2 * texture.at(p) - 100; });
    const DetectSettings settings{{random.uniform(1.2, 2.2), random.between(0, 12), 0}, {}, 0};
    const Boxes expected = detect(Executor::reference(), cascade, image, settings);
    EXPECT_TRUE(detect(executor(), cascade, image, settings) == expected) << round;
    windows += expected.size();
  }
  EXPECT_GT(windows, 5000U);
}

TEST_P(Detecting, SeesIntoTheCornerOfAWhite8kFrame) {
  const Cascade cascade = parse_cascade(kHaarFile, "edge");
  const auto corner_of = [&](const Executor& where, int width, int height) {
    const Image image = white(width, height);
    for (int y = height - 6; y < height; ++y) std::fill_n(image.plane().row(y) + width - 12, 12, 0);
    Boxes found = detect(where, cascade, image, {{10, 0, 0}, {}, 0});
    std::erase_if(found, [](const Detection& d) { return d.box.width > 12; });
    for (Detection& d : found) d.box = d.box.moved(-width, -height);
    return found;
  };
  const Boxes expected = corner_of(Executor::reference(), 128, 64);
  EXPECT_FALSE(expected.empty());
  EXPECT_TRUE(corner_of(executor(), 7680, 4320) == expected);
}

TEST_P(Detecting, FollowsTheFramesSizeAndRefusesAFlood) {
  Cascade everything = parse_cascade(kLbpFile, "all");
  everything.stages[0].threshold = -5;
  OneAtATime<Detector> detector(everything);
  DeviceArray<> memory;
  const auto count = [&](int side) {
    return detector
        .run(executor(), {placed(executor(), white(side, side).plane(), memory)}, {{10, 0, 0}, {}, 0})
        .size();
  };
  EXPECT_EQ(count(1), 0U);
  EXPECT_EQ(count(12), 1U);
  EXPECT_THAT(error_of([&] { count(1100); }), HasSubstr("windows of one frame"));
  EXPECT_EQ(count(15), 4U);
}

TEST(Integrals, AreRightOnAWhite8kFrame) {
  const Integrals integrals(white(7680, 4320).plane(), true);
  for (const Rect rect : {Rect{100, 0, 100, 100}, {7580, 4120, 100, 100}, {3000, 2150, 70, 50}}) {
    const uint32_t area = rect.width * rect.height;
    EXPECT_EQ(integrals.sum(rect), 255 * area);
    EXPECT_EQ(integrals.squares(rect), 255 * 255 * area);
    EXPECT_EQ(integrals.tilted_sum(rect), 2 * 255 * area);
  }
}

TEST(Grouping, AveragesNeighboursAndDropsTheLonelyAndTheNested) {
  std::vector<Rect> windows{{300, 10, 40, 40}};
  for (int i = 0; i < 5; ++i) windows.push_back({10 + 2 * i, 10, 100, 100});
  for (int i = 0; i < 3; ++i) windows.push_back({40 + i, 40, 30, 30});
  EXPECT_TRUE(group_windows(windows, 2, {0, 0, 400, 100}) == (Boxes{{{14, 10, 100, 90}, 5}}));
}

std::string replaced(const std::string& text, const char* pattern, const char* with) {
  return std::regex_replace(text, std::regex(pattern), with);
}

TEST(CascadeFiles, ReadAlikeHoweverTheyWereSaved) {
  const Image image = picture_of(90, 90, Texture(1));
  const auto found = [&](const std::string& xml) {
    return detect(Executor::reference(), parse_cascade(xml, ""), image, {{1.25, 0, 0}, {}, 0});
  };
  const Boxes expected = found(kHaarFile);
  ASSERT_FALSE(expected.empty());
  std::string utf16 = "\xFF\xFE";
  for (const char c : kHaarFile) utf16 += {c, '\0'};
  for (const std::string& xml :
       {kOldFile, utf16, "\xEF\xBB\xBF" + replaced(kHaarFile, "\n", "\r\n"),
        replaced(kHaarFile, "HAAR", " haar\n"), replaced(kHaarFile, "0 -1 0", "0\t-1 <!-- a -->0")}) {
    EXPECT_TRUE(found(xml) == expected) << xml;
  }
}

TEST(CascadeFiles, ErrorsNameTheFault) {
  struct Damage {
    const std::string& file;
    const char *pattern, *with, *says;
  };
  for (const Damage& damage : std::initializer_list<Damage>{
           {kHaarFile, "</cascade></opencv_storage>", "", "not whole XML"},
           {kHaarFile, "opencv_storage", "svg", "no OpenCV cascade"},
           {kHaarFile, "HAAR", "HOG", "only HAAR and LBP"},
           {kHaarFile, "<width>12", "<width>129", "3 to 128"},
           {kHaarFile, ">12<", ">101<", "limit of 10000 pixels"},
           {kHaarFile, "<stageNum>1", "<stageNum>2", "<stageNum> says 2"},
           {kHaarFile, "0 -1 0 ", "0 -1 1 ", "no feature 1"},
           {kHaarFile, "0 -1 0 ", "0 -2 0 ", "no leaf 2"},
           {kHaarFile, "0 -1 0 ", "1 -1 0 ", "leads to node 1"},
           {kHaarFile, "0 -1 0 ", "0 -1 0.5 ", "not a whole number"},
           {kHaarFile, "1.2e.00", "nan", "not a number"},
           {kHaarFile, "1.2e.00", "1,2", "not a number"},
           {kHaarFile, "-1. 1.<", "1.<", "has 1 numbers, not 2"},
           {kHaarFile, "0 0 12 6", "0 7 12 6", "feature 0: the rectangle"},
           {kHaarFile, "0 0 12 6", "-1 0 12 6", "leaves the window"},
           {kHaarFile, "<tilted>0", "<tilted>1", "leaves the window"},
           {kLbpFile, "0 0 4 4", "1 0 4 4", "leaves the window"},
           {kLbpFile, "-2147483647", "-2147483649", "not 32 bits"},
           {kOldFile, "left_val", "left_node", "leads to node -1"},
           {kOldFile, "<next>-1", "<next>2", "branch"},
           {kOldFile, "stage_threshold", "x", "stage 0: <stage_threshold> is missing"}}) {
    EXPECT_THAT(error_of([&] { parse_cascade(replaced(damage.file, damage.pattern, damage.with), "f.xml"); }),
                HasSubstr(damage.says));
  }
  EXPECT_THAT(error_of([] { find_cascade({"/nowhere"}, "eye"); }), HasSubstr("opencv-data"));
}

}  // namespace
}  // namespace keen::test
