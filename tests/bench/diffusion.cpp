// An iteration of diffusion in every split, on one core and on a GPU. The volume is already where the work
// runs.
#include "common/error.h"
#include "tests/bench/ratios.h"
#include "tests/support/executors.h"
#include "tests/support/phantom.h"

namespace keen::bench {
namespace {

Timed iteration(const Executor& executor, int side, const DiffuseSettings& settings) {
  constexpr int kDistinct = 64;
  static Volume volume;
  if (volume.width != side) volume = test::phantom({side, side, kDistinct}, 0.3);
  const VolumeSize extent{side, side, side};
  const auto runner = std::make_shared<PassRunner>();
  float* image = runner->prepare(executor, extent, settings.passes,
                                 rule_of(settings, measure_strength(volume, settings)));
  for (int z = 0; z < side; ++z)
    executor.upload(
        {image + z * extent.area(), volume.slices[z % kDistinct]->data(), extent.area() * sizeof(float)});
  return wall_clock([=] {
    runner->iterate(executor);
    executor.wait();
  });
}

void add_row(const Executor& executor, int side, DiffuseSettings settings) {
  const std::string row =
      text_of(executor.name(), " ", side, "^3 sigma ", settings.sigma, " rho ", settings.rho);
  for (const auto& [name, passes] : {std::pair{"1", Passes::one},
                                     {"2", Passes::two},
                                     {"2p", Passes::two_prime},
                                     {"3", Passes::three},
                                     {"3p", Passes::three_prime},
                                     {"4", Passes::four}}) {
    settings.passes = passes;
    add(row, name, [=] { return iteration(executor, side, settings); });
  }
  if (side == 128 && !executor.on_gpu())
    add(row, "reference", [=] { return iteration(Executor::reference(), side, settings); });
}

}  // namespace
}  // namespace keen::bench

int main(int argc, char** argv) {
  using namespace keen;
  std::vector executors{Executor::cpu(default_simd_level(), 1)};
  try {
    executors.push_back(test::first_gpu());
  } catch (const Error& error) {
    std::printf("%s\n", error.what());
  }
  for (const Executor& executor : executors) {
    for (const int side : {128, 256, 512}) {
      bench::add_row(executor, side, {.mode = DiffusionMode::hybrid, .sigma = 0.5, .rho = 0.5});
      bench::add_row(executor, side, {});
    }
    bench::add_row(executor, 256, {.mode = DiffusionMode::ced, .sigma = 1, .rho = 3});
  }
  return bench::run(argc, argv);
}
