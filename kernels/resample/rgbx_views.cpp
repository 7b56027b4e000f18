#include "kernels/resample/rgbx_views.h"

namespace keen {

Plane RgbxViews::source_for(const Executor& executor, AffineMap& map) {
  constexpr AffineMap kToHalf{{-0.25, -0.25}, {0.5, 0}, {0, 0.5}};
  size_t level = 0;
  for (; std::min(map.across.length(), map.down.length()) > 1.99; ++level, map = kToHalf.after(map)) {
    if (level + 1 < halves_.size()) continue;
    const Plane last = halves_.back();
    memory_.resize(std::max(memory_.size(), level + 1));
    halves_.push_back(memory_[level].plane_like(
        executor, {nullptr, 0, ceil_div(last.width, 2), ceil_div(last.height, 2), 4}));
    run_stage(executor, HalveRgbxJob{halves_.back(), last});
  }
  return halves_[level];
}

Plane RgbxViews::view(const Executor& executor, const Rect& size, AffineMap map, DeviceArray<>& memory) {
  const Plane source = source_for(executor, map);
  if (map == AffineMap{} && size == source.bounds()) return source;
  const Plane target = memory.plane_like(executor, {nullptr, 0, size.width, size.height, 4});
  dispatch<ResampleKernel>(executor, ResampleJob(source, target, map));
  return target;
}

Plane RgbxViews::patches(const Executor& executor, int side, int columns, std::span<const AffineMap> maps,
                         DeviceArray<>& memory) {
  const Plane target = memory.plane_like(
      executor, {nullptr, 0, side * columns, side * static_cast<int>(maps.size()) / columns, 4});
  patches_.resize(executor, maps.size());
  const std::span jobs = patches_.on_host();
  for (int i = 0; AffineMap map : maps) {
    const Plane source = source_for(executor, map);
    jobs[i] = {source, target.crop({i % columns * side, i / columns * side, side, side}), map};
    if (!executor.on_gpu()) dispatch<ResampleKernel>(executor, jobs[i]);
    ++i;
  }
  if constexpr (kHaveCuda) {
    if (executor.on_gpu()) {
      patches_.upload(executor);
      StageKernel<PatchesJob>::cuda(executor, {target, patches_.data(), side});
    }
  }
  return target;
}

}  // namespace keen
