#include "kernels/inspect/health/baseline.h"

#include <cassert>

#include "common/numerics.h"

namespace keen {

Baseline::Baseline(std::span<const Condition> good) : bounds_growth(good.size() >= kMinForSpread) {
  assert(!good.empty());
  for (const auto figure :
       {&Condition::light, &Condition::across, &Condition::down, &Condition::clipped, &Condition::noise})
    usual.*figure = median_of(good, std::mem_fn(figure));
  usual.width = static_cast<int>(median_of(good, std::mem_fn(&Condition::width)));
  for (int i = 0; i < kTraits; ++i)
    usual.traits[i] = median_of(good, [=](const Condition& c) { return c.traits[i]; });
  if (!bounds_growth) return;
  const auto tolerance = [&](double Condition::*figure, double minimum) {
    LogSpread spread;
    for (const Condition& condition : good) spread.add(std::max(condition.*figure, 1.0));
    return std::clamp(std::exp(kUsualDeviations * std::sqrt(spread.variance())), minimum, kMaxUntaughtChange);
  };
  light_tolerance = tolerance(&Condition::light, kTaughtTolerance);
  detail_tolerance = std::max(tolerance(&Condition::across, kTaughtTolerance),
                              tolerance(&Condition::down, kTaughtTolerance));
  noise_tolerance = tolerance(&Condition::noise, kTaughtNoiseTolerance);
  clipped_tolerance += 2 * (std::ranges::max(good, {}, &Condition::clipped).clipped - usual.clipped);
}

void Baseline::hold(Trait trait, std::span<const Condition> good, double minimum) {
  double squares = 0;
  for (const Condition& condition : good)
    squares += std::pow(condition.traits[trait] - usual.traits[trait], 2);
  trait_tolerances[trait] =
      std::max(minimum, kUsualDeviations * std::sqrt(squares / static_cast<double>(good.size())));
}

void Baseline::fields(Archive& archive) {
  for (double* figure : {&usual.light, &usual.across, &usual.down, &usual.clipped, &usual.noise,
                         &light_tolerance, &detail_tolerance, &noise_tolerance, &clipped_tolerance})
    archive.real(*figure, -1, Archive::kLarge);
  archive.whole(usual.width, 0, kMaxSide);
  for (int i = 0; i < kTraits; ++i) {
    archive.real(usual.traits[i], -Archive::kLarge, Archive::kLarge);
    archive.real(trait_tolerances[i], 0, Archive::kLarge);
  }
  for (bool* flag : {&bounds_growth, &noise_is_the_cameras}) archive.whole(*flag, 0, 1);
}

}  // namespace keen
