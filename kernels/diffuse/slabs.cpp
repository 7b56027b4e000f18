#include "kernels/diffuse/slabs.h"

#include <utility>

namespace keen {

int ample_overlap(const DiffuseSettings& settings, int iterations) {
  const int halo = rule_of(settings, {}).halo();
  if (iterations < 0) iterations = kMaxMeasuredIterations;
  const double length = std::sqrt(2 * settings.time_step * iterations);
  return std::min(iterations * halo, static_cast<int>(std::ceil(3 * length)) + halo);
}

void Slabs::clear() {
  held_.slices.clear();
  held_.peak = 0;
  behind_ = 0;
}

/// A stream may start with black frames, or with nothing but noise. The thresholds are fixed by the first
/// slab with no flat slice, and the iterations by the first that is seen to have edges.
void Slabs::measure(const Executor& executor, Volume slab, const DiffuseSettings& settings,
                    bool iterations_too) {
  constexpr int kMaxTries = 8;
  if (estimate_.contrast_fixed &&
      (!iterations_too || estimate_.strength.saw_edges || estimate_.slabs_to_skip-- > 0))
    return;
  for (Slice& slice : slab.slices) {
    if (!slice->device()) continue;
    const Slice on_gpu = std::exchange(slice, std::make_shared<DeviceArray<float>>());
    executor.download({slice->resize({}, on_gpu->size()), on_gpu->data(), on_gpu->size() * sizeof(float)});
  }
  const MeasuredStrength now = measure_strength(slab, settings);
  if (now.contrast == 0) return;
  estimate_.tries = std::min(estimate_.tries + 1, kMaxTries);
  const bool has_flat = std::any_of(slab.slices.begin(), slab.slices.end(), [](const Slice& slice) {
    const std::span values = slice->on_host();
    return std::ranges::adjacent_find(values, std::not_equal_to()) == values.end();
  });
  const DiffusionStrength& kept = estimate_.contrast_fixed ? estimate_.strength : now;
  estimate_.strength = {{kept.contrast, kept.noise, now.iterations}, now.saw_edges};
  estimate_.contrast_fixed |= !has_flat || estimate_.tries == kMaxTries;
  estimate_.slabs_to_skip = estimate_.tries;
}

Volume Slabs::cut_slab(const Executor& executor, int count, int overlap, int& first) {
  std::vector<Slice>& held = held_.slices;
  const Executor storage = held.back()->device() ? executor : Executor{};
  for (const Slice& slice : held)
    slice->move_to(storage, gpu::Transfer::pixels_up, gpu::Transfer::pixels_down);
  first = behind_;
  const int end = first + count;
  Volume slab{held_.width,
              held_.height,
              {held.begin(), held.begin() + std::min<ptrdiff_t>(std::ssize(held), end + overlap)},
              held_.peak};
  behind_ = std::min(end, overlap);
  held.erase(held.begin(), held.begin() + (end - behind_));
  return slab;
}

void Slabs::use(const DiffusionStrength& given, const DiffusionStrength& measured) {
  used_ = {given.contrast > 0 ? given.contrast : measured.contrast,
           given.noise > 0 ? given.noise : measured.noise,
           given.iterations >= 0 ? given.iterations : measured.iterations};
}

std::vector<Slice> Slabs::take(Diffuser& diffuser, const Executor& executor, const DiffuseSettings& settings,
                               const DiffusionStrength& given, int count, int overlap,
                               const Diffuser::Monitor& monitor) {
  int first = 0;
  Volume slab = cut_slab(executor, count, overlap, first);
  const bool lacks_noise = given.noise == 0 && settings.mode != DiffusionMode::eed;
  if (given.iterations < 0 || (given.iterations > 0 && (given.contrast == 0 || lacks_noise)))
    measure(executor, slab, settings, given.iterations < 0);
  use(given, estimate_.strength);
  if (!diffuser.run(executor, slab, settings, used_, monitor)) return {};
  return {slab.slices.begin() + first, slab.slices.begin() + first + count};
}

std::vector<Slice> Slabs::take_moving(Diffuser& diffuser, const Executor& executor,
                                      const DiffuseSettings& settings, const DiffusionStrength& given,
                                      int count, int halo, const Diffuser::Monitor& monitor) {
  int first = 0;
  const Volume slab = cut_slab(executor, count, halo, first);
  const Executor storage = slab.slices[0]->device() ? executor : Executor{executor.simd, executor.workers};
  averager_.start(storage, slab, halo);
  std::vector<Slice> made;
  for (int i = first; i < first + count; ++i) {
    Volume frame{slab.width, slab.height, {diffuser.new_slice(storage, slab.extent().area())}, slab.peak};
    use(given, averager_.average(storage, slab, i, settings, frame.slices[0]->data()));
    if (!diffuser.run(executor, frame, settings, used_, {monitor.stopped})) return {};
    made.push_back(frame.slices[0]);
  }
  return made;
}

}  // namespace keen
