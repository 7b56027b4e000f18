#include <numeric>

#include "kernels/diffuse/slabs.h"
#include "tests/support/errors.h"
#include "tests/support/executors.h"
#include "tests/support/harness.h"
#include "tests/support/phantom.h"

namespace keen::test {
namespace {

using Voxels = std::vector<float>;
constexpr Passes kSplits[] = {Passes::one,   Passes::two,         Passes::two_prime,
                              Passes::three, Passes::three_prime, Passes::four};

Voxels diffused(const Executor& executor, Volume volume, const DiffuseSettings& settings,
                const DiffusionStrength& strength) {
  Diffuser().run(executor, volume, settings, strength, {});
  return voxels_of(volume);
}

/// NaN counts as infinitely far.
double largest_difference(const Voxels& a, const Voxels& b) {
  double largest = 0;
  for (size_t i = 0; i < a.size(); ++i)
    largest = std::isnan(a[i] - b.at(i)) ? INFINITY : std::max<double>(largest, std::abs(a[i] - b[i]));
  return largest;
}

double mean_of(const Voxels& voxels) {
  return std::accumulate(voxels.begin(), voxels.end(), 0.0) / static_cast<double>(voxels.size());
}

Volume volume_of(const VolumeSize& extent, const std::function<double(int, int, int)>& value) {
  Volume volume{extent.width, extent.height};
  for (int z = 0; z < extent.depth; ++z) {
    Voxels slice;
    for (int i = 0; i < extent.width * extent.height; ++i)
      slice.push_back(static_cast<float>(value(i % extent.width, i / extent.width, z)));
    add_slice(volume, slice);
  }
  return volume;
}

class Diffusion : public EveryBackend {};
KEEN_ON_EVERY_BACKEND(Diffusion);

TEST_P(Diffusion, EverySplitAgreesWithTheReferenceAndKeepsTheMean) {
  struct Case {
    VolumeSize extent;
    double sigma, rho;
  };
  int round = 0;
  for (const auto& [extent, sigma, rho] : {Case{{1, 1, 1}, 1, 1},
                                           {{2, 1, 3}, 2, 0},
                                           {{101, 37, 6}, 0.5, 0.5},
                                           {{35, 33, 1}, 1, 1},
                                           {{9, 7, 130}, 1, 1},
                                           {{33, 30, 9}, 0, 1.5},
                                           {{40, 5, 7}, 0.5, 1},
                                           {{20, 9, 4}, 6, 6}}) {
    DiffuseSettings settings{static_cast<DiffusionMode>(round++ % 3), sigma, rho, kMaxTimeStep};
    const Volume volume = phantom(extent, 0.2, round);
    const DiffusionStrength strength{0.08, 0.07, 3};
    const Voxels expected = diffused(Executor::reference(), volume, settings, strength);
    EXPECT_NEAR(mean_of(expected), mean_of(voxels_of(volume)), 1e-6);
    for (const Passes passes : kSplits) {
      settings.passes = passes;
      const Voxels found = diffused(executor(), volume, settings, strength);
      EXPECT_LT(largest_difference(found, expected), 1e-3)
          << "round " << round << ", split " << static_cast<int>(passes);
      EXPECT_NEAR(mean_of(found), mean_of(expected), 1e-6);
    }
  }
}

TEST_P(Diffusion, HandlesRepeatedEigenvaluesAtAnyScale) {
  const std::function<double(int, int, int)> shapes[] = {
      [](int x, int, int) { return x > 5; }, [](int x, int y, int z) { return (x + y + z) / 30.0; },
      [](int x, int y, int z) { return x == 6 && y == 6 && z == 6; },
      [](int x, int, int z) { return x == 6 && z == 6; }};
  for (const double scale : {1e-20, 1.0, 1e20}) {
    for (int round = 0; round < 12; ++round) {
      const Volume volume =
          volume_of({13, 13, 13}, [&](int x, int y, int z) { return scale * shapes[round % 4](x, y, z); });
      const DiffuseSettings settings{static_cast<DiffusionMode>(round % 3)};
      const DiffusionStrength strength{0.005 * scale, 0.004 * scale, 2};
      EXPECT_LT(largest_difference(diffused(executor(), volume, settings, strength),
                                   diffused(Executor::reference(), volume, settings, strength)),
                1e-3 * scale)
          << round << " " << scale;
    }
  }
}

TEST_P(Diffusion, LeavesAConstantVolumeAlone) {
  const Volume volume = volume_of({37, 29, 5}, [](int, int, int) { return 1234.567; });
  EXPECT_EQ(measure_strength(volume, {}).contrast, 0);
  for (const Passes passes : kSplits)
    EXPECT_TRUE(diffused(executor(), volume, {.passes = passes}, {1, 1, 2}) == voxels_of(volume));
}

TEST_P(Diffusion, GivesTheSameInLittleMemoryOrRefuses) {
  const Volume volume = phantom({64, 48, 100}, 0.3);
  DiffuseSettings settings{.sigma = 0.5, .rho = 0.5, .passes = Passes::one};
  const Voxels whole = diffused(executor(), volume, settings, {0.2, 0.2, 3});
  settings.max_memory = 1;
  ASSERT_LT(Diffuser().capacity(executor(), volume.extent(), settings), 50);
  EXPECT_LT(largest_difference(diffused(executor(), volume, settings, {0.2, 0.2, 3}), whole), 1e-5);
  EXPECT_THAT(error_of([&] {
                Diffuser().capacity(executor(), {512, 512, 100}, settings);
              }),
              HasSubstr("need 18 MiB"));
}

TEST(Slabs, HideTheirSeams) {
  const Executor executor = one_core();
  const double noise = 0.3;
  const Volume volume = phantom({48, 48, 48}, noise);
  const DiffusionStrength strength = measure_strength(volume, {});
  const Voxels whole = diffused(executor, volume, {}, strength);
  for (const auto& [overlap, tolerance] :
       {std::pair{ample_overlap({}, strength.iterations), 0.001}, {3, 0.03}}) {
    Slabs slabs(48, 48);
    Diffuser diffuser;
    for (const Slice& slice : volume.slices) slabs.add(slice, volume.peak);
    double squares = 0;
    for (size_t at = 0; at < whole.size();) {
      for (const float value :
           voxels_of({48, 48, slabs.take(diffuser, executor, {}, strength, 8, overlap, {})}))
        squares += std::pow(value - whole[at++], 2);
    }
    EXPECT_LT(std::sqrt(squares / static_cast<double>(whole.size())), tolerance * noise) << overlap;
  }
}

TEST(Slabs, DoNotTakeTheirStrengthFromABlackOrBareOpening) {
  const Volume scene = phantom({48, 48, 60}, 0.1);
  const DiffusionStrength right = measure_strength(scene, {});
  Random random(1);
  for (const double noise : {0.0, 0.1}) {
    Slabs slabs(48, 48);
    Diffuser diffuser;
    const Volume opening =
        volume_of({48, 48, 8}, [&](int, int, int) { return noise * random.normal_pair().first; });
    for (const Slice& slice : opening.slices) slabs.add(slice, opening.peak);
    for (const Slice& slice : scene.slices) slabs.add(slice, scene.peak);
    for (int i = 0; i < 10; ++i) slabs.take(diffuser, one_core(), {}, {}, 3, 3, {});
    EXPECT_NEAR(slabs.strength().contrast / right.contrast, 1, 0.4) << noise;
    EXPECT_NEAR(slabs.strength().iterations, right.iterations, 3) << noise;
  }
}

TEST(Diffuser, RefusesAnUnstableStepAndHugeValues) {
  EXPECT_THAT(error_of([] { check_settings({.time_step = 0.17}); }), HasSubstr("unstable"));
  EXPECT_THAT(error_of([] {
                diffused(Executor::reference(), phantom({4, 4, 4}, 1), {}, {1e-20, 1, 1});
              }),
              HasSubstr("too large"));
}

}  // namespace
}  // namespace keen::test
