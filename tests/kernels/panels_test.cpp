// Inspection with no settings, against the truth of generated panels.
#include <atomic>

#include "kernels/inspect/inspector.h"
#include "kernels/panel/panel.h"
#include "tests/support/executors.h"
#include "tests/support/harness.h"

namespace keen::test {
namespace {

double lattice_error(const Lattice& truth, const Lattice& found) {
  const auto error = [&](Vec2 v) {
    return std::min(
        {(v - found.a).length(), (v + found.a).length(), (v - found.b).length(), (v + found.b).length()});
  };
  return std::max(error(truth.a), error(truth.b));
}

bool is_box_of(const Rect& box, const PlantedDefect& planted) {
  return intersection(planted.box.grown(8), box) == box &&
         std::any_of(planted.pixels.begin(), planted.pixels.end(),
                     [&](const auto& p) { return box.contains(p.first, p.second); });
}

void check_panel(int seed, bool stripes) {
  Random random(seed);
  PanelSpec spec{.defects = 5, .seed = static_cast<unsigned>(seed)};
  spec.pitch_x = 3 * std::pow(100, random.uniform(0, 1));
  spec.pitch_y = std::clamp(spec.pitch_x * random.uniform(0.6, 1.6), 3.0, 300.0) * !stripes;
  spec.angle = random.one_in(3) ? 0 : random.uniform(-90, 90);
  spec.noise = random.uniform(1, 3);
  const double longest = std::max(spec.pitch_x, spec.pitch_y);
  const int width = std::max(random.between(400, 640), static_cast<int>(4 * longest));
  const int height = std::max(random.between(300, 480), static_cast<int>(3.5 * longest));
  SCOPED_TRACE(testing::Message() << "seed " << seed << ", pitch " << spec.pitch_x << " x " << spec.pitch_y);

  const Image image(width, height);
  const Executor executor = one_core();
  const auto planted = plant_defects(spec, 0, width, height);
  draw_panel(spec, 0, planted, image.plane());
  const Inspection found = Inspector().inspect(executor, {image.plane()}, {});
  EXPECT_LE(lattice_error(spec.lattice(), found.lattice), 0.05);
  EXPECT_EQ(found.defects.size(), planted.size());
  for (const PlantedDefect& truth : planted) {
    EXPECT_EQ(std::count_if(found.defects.begin(), found.defects.end(),
                            [&](const Defect& d) { return is_box_of(d.box, truth); }),
              1)
        << "at " << truth.box.x << "," << truth.box.y << ", " << truth.contrast / spec.noise << " sigma";
  }
  draw_panel(spec, 1, {}, image.plane());
  EXPECT_EQ(Inspector().inspect(executor, {image.plane()}, {}).verdict, Verdict::pass);
}

void check_panels(int count, bool stripes) {
  Workers(0).split(count, 1, [&](int begin, int end) {
    for (int seed = begin; seed < end; ++seed) check_panel(seed, stripes);
  });
}

TEST(Panels, EveryDefectIsFoundOnceAndCleanOnesPass) { check_panels(200, false); }
TEST(Panels, StripesLikewise) { check_panels(20, true); }

}  // namespace
}  // namespace keen::test
