// Streams with trouble in them: what makes the inspector measure again, and what its results may depend on.
#include <gmock/gmock.h>

#include "kernels/inspect/group/maxima.h"
#include "kernels/inspect/line_scan/scanner.h"
#include "tests/support/pictures.h"
#include "tests/support/scenes.h"

namespace keen::test {
namespace {

constexpr int kWidth = 328, kHeight = 264;

Image cells(int frame) { return panel({}, kWidth, kHeight, 8, frame); }
Image plain_belt(int frame) { return panel({.pitch_x = 0, .pitch_y = 0}, kWidth, kHeight, 8, frame); }
Image rough_belt(int frame) { return paper(kWidth, kHeight, 50 + frame); }

Image dimmed(Image image, double gain) {
  repaint(image, image.plane().bounds(), [&](int, int, int old) { return old * gain; });
  return image;
}

Image speckled(Image image, int one_in) {
  Random random(one_in);
  repaint(image, image.plane().bounds(), [&](int, int, int old) { return old + 60 * random.one_in(one_in); });
  return image;
}

/// Puts the trouble between good frames, and counts how often the material is measured after the first.
int times_measured(const std::function<Image(int)>& trouble, const InspectSettings& settings,
                   const testing::Matcher<Verdict>& verdict) {
  Inspector inspector;
  int count = 0;
  for (int i = 0; i < 5; ++i) {
    EXPECT_EQ(inspect(inspector, cells(20 + i), settings).verdict, Verdict::pass);
    count += inspector.take_learning_cause() && i > 0;
    EXPECT_THAT(inspect(inspector, trouble(i), settings).verdict, verdict);
    count += inspector.take_learning_cause() != nullptr;
  }
  return count;
}

TEST(Stream, TroubleStartsNoSearchWhileThePatternIsFixed) {
  for (const InspectSettings& settings : {taught(6, cells, {&kPitchMethod}), {.relearn = false}}) {
    EXPECT_EQ(times_measured(plain_belt, settings, Verdict::no_pattern), 0);
    EXPECT_EQ(times_measured(rough_belt, settings, Verdict::no_pattern), 0);
    EXPECT_EQ(times_measured([](int i) { return dimmed(cells(i), 0.2 + 0.05 * i); }, settings, Verdict::fail),
              0);
    EXPECT_EQ(times_measured([](int i) { return speckled(cells(i), 20 + i); }, settings, Verdict::fail), 0);
  }
}

TEST(Stream, WhileRelearningOnlyARoughBeltIsSearchedAndOnlyOnce) {
  EXPECT_EQ(times_measured(plain_belt, {}, Verdict::no_pattern), 0);
  EXPECT_EQ(times_measured(rough_belt, {}, Verdict::no_pattern), 1);
}

/// Each kind of frame that makes work which was queued ahead useless.
std::vector<Image> troubled_stream(const std::function<Image(int)>& draw) {
  std::vector<Image> frames;
  frames.reserve(14);
  for (int i = 0; i < 14; ++i) {
    frames.push_back(i == 3    ? plain_belt(i)
                     : i == 5  ? dimmed(draw(i), 0.3)
                     : i == 7  ? speckled(draw(i), 30)
                     : i == 10 ? panel({.pitch_x = 17}, kWidth, kHeight)
                               : speckled(draw(i), 20000 + i));
  }
  return frames;
}

/// Submits each frame as early as the ring allows.
template <class Context, class Submit, class Collect>
auto through_ring(const Executor& executor, const std::vector<Image>& frames, size_t in_flight, Submit submit,
                  Collect collect) {
  std::vector<Context> contexts(in_flight);
  std::vector<DeviceArray<>> memory(in_flight);
  std::vector<LumaSource> sources;
  std::vector<Inspection> found;
  while (found.size() < frames.size()) {
    if (const size_t next = sources.size(); next < std::min(frames.size(), found.size() + in_flight)) {
      sources.push_back({placed(executor, frames[next].plane(), memory[next % in_flight])});
      submit(sources.back(), contexts[next % in_flight]);
    } else {
      found.push_back(collect(sources[found.size()], contexts[found.size() % in_flight]));
    }
  }
  return found;
}

std::vector<Inspection> inspected(const Executor& executor, const std::vector<Image>& frames,
                                  size_t in_flight, const InspectSettings& settings) {
  Inspector inspector;
  LineScanner scanner;
  if (settings.line_scan) {
    return through_ring<LineScanner::Context>(
        executor, frames, in_flight,
        [&](const LumaSource& source, auto& context) { scanner.submit(executor, source, 160, context); },
        [&](const LumaSource& /*source*/, auto& context) {
          scanner.collect(executor, settings, context);
          return scanner.take_report(settings);
        });
  }
  return through_ring<InspectionPass>(
      executor, frames, in_flight,
      [&](const LumaSource& source, auto& pass) { inspector.submit(executor, source, pass); },
      [&](const LumaSource& source, auto& pass) {
        return inspector.collect(executor, source, settings, pass);
      });
}

using Ring = EveryBackend;

TEST_P(Ring, ResultsDoNotDependOnTheFramesInFlight) {
  const auto part = [](int frame) { return panel({.part = true}, kWidth, kHeight, 8, frame); };
  const auto web = [](int frame) { return paper(kWidth, kHeight, frame); };
  const std::pair<std::function<Image(int)>, InspectSettings> lines[] = {
      {cells, {}}, {cells, {.line_scan = true}}, {web, {.method = &kTextureMethod}}, {part, taught(4, part)}};
  for (const auto& [draw, settings] : lines) {
    const std::vector<Image> frames = troubled_stream(draw);
    const std::vector<Inspection> alone = inspected(one_core(), frames, 1, settings);
    EXPECT_THAT(alone,
                testing::Contains(testing::Field(&Inspection::defects, testing::Not(testing::IsEmpty()))));
    EXPECT_EQ(inspected(executor(), frames, 4, settings), alone);
  }
}

INSTANTIATE_TEST_SUITE_P(, Ring, testing::Values("threads", "cuda"),
                         [](const auto& backend) { return backend.param; });

TEST(AreaMaxima, AgreeWithLookingAtEachCell) {
  Random random(5);
  for (int round = 0; round < 20; ++round) {
    const int columns = random.between(1, 90), rows = random.between(1, 90);
    std::vector<int> values(static_cast<size_t>(columns) * rows);
    for (int& value : values) value = random.between(0, 100000);
    AreaMaxima maxima;
    maxima.build(columns, rows, [&](int x, int y) { return values[y * columns + x]; });
    for (int i = 0; i < 50; ++i) {
      const int left = random.between(0, columns - 1), top = random.between(0, rows - 1);
      const Rect area{left, top, random.between(1, columns - left), random.between(1, rows - top)};
      int maximum = 0;
      for (int y = top; y < area.bottom(); ++y) {
        for (int x = left; x < area.right(); ++x) maximum = std::max(maximum, values[y * columns + x]);
      }
      ASSERT_TRUE(maxima.exceeds(area, maximum - 1) && !maxima.exceeds(area, maximum)) << area;
    }
  }
}

}  // namespace
}  // namespace keen::test
