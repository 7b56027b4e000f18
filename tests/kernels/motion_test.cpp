// Resampling, and averaging along motion.
#include <numbers>

#include "kernels/diffuse/averager.h"
#include "kernels/resample/resample.h"
#include "tests/support/harness.h"
#include "tests/support/pictures.h"

namespace keen::test {
namespace {

using Moving = EveryBackend;
KEEN_ON_EVERY_BACKEND(Moving);

TEST_P(Moving, ResamplesAsTheReferenceDoes) {
  Random random(1);
  for (int round = 0; round < 300; ++round) {
    const FilterCase c = FilterCase::random(random, 130, 40);
    const double angle = round % 2 == 0 ? random.uniform(-0.1, 0.1) : random.uniform(-4, 4);
    const Vec2 across =
        Vec2{std::cos(angle), std::sin(angle)} * (round % 5 == 0 ? random.uniform(0.2, 5) : 1);
    const Vec2 centre = centre_of(c.source.plane().bounds());
    const AffineMap map =
        AffineMap{centre + Vec2{random.uniform(-9, 9), random.uniform(-9, 9)}, across, across.perpendicular()}
            .after({-centre});
    ASSERT_TRUE(c.matches_reference(executor(), [&](const Executor& where, const Plane& source,
                                                    const Plane& target) {
      dispatch<ResampleKernel>(where, ResampleJob(source, target, map));
    })) << round;
  }
}

TEST_P(Moving, AveragesAlongFastMotionAndNotAcrossACut) {
  constexpr int kWidth = 150, kHeight = 100, kFrames = 7;
  const auto average = [](const Executor& where) {
    const Texture texture(1, 9), other(2, 9);
    Random random(1);
    Volume volume{kWidth, kHeight};
    for (int frame = 0; frame < kFrames; ++frame) {
      std::vector<float> values;
      for (int i = 0; i < kWidth * kHeight; ++i) {
        const auto [y, x] = std::div(i, kWidth);
        const double grey = (frame < 5 ? texture : other).at({x + 7.0 * (frame - 3), y - 3.0 * (frame - 3)});
        values.push_back(std::round(static_cast<float>(grey) + 8 * random.normal_pair().first));
      }
      volume.slices.emplace_back(std::make_shared<DeviceArray<float>>())->assign(where, values);
    }
    PathAverager averager;
    DeviceArray<float> result;
    averager.start(where, volume, 3);
    const DiffusionStrength strength =
        averager.average(where, volume, 3, {}, result.resize(where, volume.extent().area()));
    EXPECT_NEAR(strength.contrast, 0.38 * 8, 0.2);
    const std::span made = result.download(where, result.size());
    where.wait();
    double squares = 0;
    for (int i = 0; i < 90 * 60; ++i) {
      const auto [y, x] = std::div(i, 90);
      squares += std::pow(made[(y + 20) * kWidth + x + 30] - texture.at({x + 30.0, y + 20.0}), 2) / (90 * 60);
    }
    // Five frames show this scene.
    EXPECT_LT(std::sqrt(squares), 1.15 * 8 / std::sqrt(5));
    return std::vector(made.begin(), made.end());
  };
  static const std::vector<float> kExpected = average(Executor::reference());
  EXPECT_TRUE(std::ranges::equal(average(executor()), kExpected,
                                 [](float a, float b) { return std::abs(a - b) < 0.01; }));
}

}  // namespace
}  // namespace keen::test
