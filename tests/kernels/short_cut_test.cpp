// Filters whose fast paths depend on the weights or on the picture, on the inputs that strain those paths.
#include <numeric>

#include "kernels/blur/blur.h"
#include "kernels/convolve/convolver.h"
#include "kernels/median/median.h"
#include "tests/support/harness.h"

namespace keen::test {
namespace {

/// Ramps put many sums exactly halfway between two levels, and move a median steadily through its bins. The
/// lower part of the plane is another scene, to which a median must leap.
void paint_scenes(Random& random, const Plane& plane) {
  const int white = plane.max_value(), change = random.between(0, plane.height);
  int slope_x = 0, slope_y = 0, noise = 0, start = 0;
  for (int y = 0; y < plane.height; ++y) {
    if (y == 0 || y == change) {
      const int steepest = random.one_in(2) ? 1 : white / 40;
      slope_x = random.between(0, steepest);
      slope_y = random.between(0, steepest);
      noise = random.one_in(2) ? 0 : white >> random.between(0, 7);
      start = random.between(0, white);
    }
    for (int i = 0; i < plane.row_samples(); ++i)
      plane.set(0, y, i, (start + i * slope_x + y * slope_y + random.between(0, noise)) & white);
  }
}

FilterCase scene_case(Random& random, int width, int height, int bits) {
  const int channels = random.one_in(2) ? 1 : random.between(2, 4);
  FilterCase made{{random, width, height, channels, bits},
                  {random, width, height, channels, bits},
                  {0, 0, width, height}};
  paint_scenes(random, made.source.plane());
  return made;
}

/// Small whole numbers over their sum, or over any other divisor.
Convolution whole_convolution(Random& random, int side) {
  NumberTable table{side, side};
  const int maximum = random.one_in(3) ? random.between(1, INT8_MAX) : 9,
            minimum = random.one_in(3) ? -maximum : 0;
  for (int i = 0; i < side * side; ++i) table.values.push_back(random.between(minimum, maximum));
  const double sum = std::abs(std::accumulate(table.values.begin(), table.values.end(), 0.0));
  const double divisor = std::max(1.0 * maximum * side, sum) + (random.one_in(2) ? 0 : random.between(1, 40));
  for (double& value : table.values) value /= divisor;
  return {table, random.one_in(2) ? 0 : random.between(-200, 400) / 2.0, random.one_in(4)};
}

class ShortCuts : public EveryBackend {
 protected:
  template <class Work>
  testing::AssertionResult matches(const FilterCase& c, Work work) const {
    return c.matches_reference(executor(), [&](const Executor& on, const Plane& source, const Plane& target) {
      work(on, WindowJob{source, target, c.region});
      on.wait();
    });
  }
};

TEST_P(ShortCuts, WholeWeightsRoundAsTheReferenceDoes) {
  Random random(10);
  for (int round = 0; round < 240; ++round) {
    const int side = round % 2 == 0 ? 3 : 2 * random.between(2, 7) + 1;
    const Convolution convolution = whole_convolution(random, side);
    const int bits = round % 8 == 1 ? random.between(9, 16) : 8;
    ASSERT_TRUE(
        matches(scene_case(random, random.between(60, 300), random.between(20, 600 / side), bits),
                [&](const Executor& on, const WindowJob& job) { Convolver(convolution, bits).run(on, job); }))
        << "; round " << round;
  }
}

TEST(WholeWeights, GiveTheNearestLevelAndRoundHalvesUp) {
  Random random(12);
  for (int round = 0; round < 40; ++round) {
    const int side = 2 * random.between(2, 7) + 1;
    std::vector<int> weights(static_cast<size_t>(side) * side);
    for (int& weight : weights) weight = random.between(0, 9);
    const int divisor = std::accumulate(weights.begin(), weights.end(), 0);
    NumberTable table{side, side};
    for (const int weight : weights) table.values.push_back(1.0 * weight / divisor);
    const FilterCase c = scene_case(random, 90, 40, 8);
    const Plane source = c.source.plane(), target = c.target.plane();
    Convolver({table}, 8).run(Executor::reference(), {source, target, c.region});
    for (int i = 0; i < source.width * source.height; ++i) {
      const int x = i % source.width, y = i / source.width;
      int sum = 0;
      for (int tap = 0; tap < side * side; ++tap)
        sum +=
            weights[tap] * replicated_sample(source, x + tap % side - side / 2, y + tap / side - side / 2, 0);
      ASSERT_EQ(replicated_sample(target, x, y, 0), (2 * sum + divisor) / (2 * divisor)) << "round " << round;
    }
  }
}

TEST_P(ShortCuts, SmallBoxesRoundAsTheReferenceDoes) {
  Random random(13);
  for (int round = 0; round < 100; ++round) {
    const Blur blur{BlurType::box, {round % 5 * 2 + 1}, {round / 5 % 5 * 2 + 1}};
    const FilterCase c = scene_case(random, random.between(1, 300), random.between(1, 90), 8);
    ASSERT_TRUE(matches(c, [&](const Executor& on, const WindowJob& job) { Blurrer().run(on, job, blur); }))
        << "; round " << round;
  }
}

TEST_P(ShortCuts, LargeMediansFollowRampsAndLeaps) {
  Random random(11);
  for (int round = 0; round < 24; ++round) {
    const int size = 2 * random.between(5, 9) + 1;
    const FilterCase c =
        scene_case(random, random.between(60, 200), random.between(20, 70), round % 2 ? 8 : 16);
    ASSERT_TRUE(matches(c,
                        [&](const Executor& on, const WindowJob& job) {
                          dispatch<MedianKernel>(on, MedianJob{job, size, size});
                        }))
        << "; round " << round;
  }
}

KEEN_ON_EVERY_BACKEND(ShortCuts);
KEEN_ON_DOT_PRODUCTS(ShortCuts);

}  // namespace
}  // namespace keen::test
