#include "kernels/cascade/detector.h"

#include <utility>

#include "common/error.h"
#include "kernels/cascade/group.h"

namespace keen {

void Detector::prepare(const Executor& executor, const Rect& frame, const ScaleSettings& settings) {
  const Prepared wanted{true, executor.device(), frame, settings};
  if (prepared_ == wanted) return;
  const Prepared before = std::exchange(prepared_, {});
  for (int i = 0; i < 2 && (!before.done || before.device != wanted.device); ++i)
    scan_.programs[i] = programs_[i].compile(executor, cascade_, i + 1);
  plan_ = plan_scales(cascade_, frame, settings);
  const auto count = static_cast<int>(plan_.scales.size());
  // Small images first: their windows live longest, and should not be left to the end.
  std::vector<TileStart> tiles;
  for (int index = count; index-- > 0;) {
    const Scale& scale = plan_.scales[index];
    const TileLayout& tile = scan_.programs[scale.step - 1].tile;
    for (int row = 0; row < scale.rows; row += tile.rows) {
      for (int column = 0; column < (executor.on_gpu() ? scale.columns : 1); column += tile.columns)
        tiles.push_back({index, row, column});
    }
  }
  shrink_ = {.scales = scales_.holding(executor, plan_.scales),
             .taps = taps_.holding(executor, plan_.taps),
             .count = count,
             .rows = plan_.rows,
             .pixels = pixels_.reserve(executor, plan_.bytes)};
  scan_.scales = shrink_.scales;
  scan_.scale_count = count;
  scan_.tiles = tiles_.holding(executor, tiles);
  scan_.tile_count = static_cast<int>(tiles.size());
  scan_.pixels = shrink_.pixels;
  scan_.hopeless = executor.on_gpu() ? hopeless_.reserve(executor, plan_.bytes) : nullptr;
  scan_.hits = hits_.reserve<Hits>(executor, 1);
  prepared_ = wanted;
}

std::vector<Hit> Detector::collect_hits(const Executor& executor) {
  if (executor.on_gpu()) first_hits_.pin(executor.device());
  executor.download({first_hits_.data(), scan_.hits, sizeof(FirstHits)});
  const auto& first = *reinterpret_cast<const FirstHits*>(first_hits_.data());
  if (first.count > kMaxHits) {
    throw Error(
        Fault::settings, "over ", kMaxHits,
        " windows of one frame match the profile; raise min-size-width or scale-factor, or set a region");
  }
  std::vector<Hit> hits(first.count);
  if (hits.size() <= std::size(first.items)) {
    std::copy_n(first.items, hits.size(), hits.begin());
  } else {
    executor.download({hits.data(), scan_.hits->items, hits.size() * sizeof(Hit)});
  }
  std::erase_if(hits, [](const Hit& hit) { return hit.scale < 0; });
  std::sort(hits.begin(), hits.end());
  return hits;
}

std::vector<Detection> Detector::detect(const Executor& executor, const LumaSource& source,
                                        const DetectSettings& settings) {
  prepare(executor, source.plane.bounds(), settings);
  if (plan_.scales.empty()) return {};
  shrink_.levels = reader_.read(executor, source, levels_);
  scan_.cascade = &cascade_;
  executor.zero(&scan_.hits->count, sizeof(unsigned));
  dispatch<ShrinkKernel>(executor, shrink_);
  dispatch<ScanKernel>(executor, scan_);
  std::vector<Rect> windows;
  for (const Hit& hit : collect_hits(executor)) {
    const Scale& scale = plan_.scales[hit.scale];
    windows.push_back({scale.grown(hit.column * scale.step), scale.grown(hit.row * scale.step),
                       scale.grown(cascade_.width), scale.grown(cascade_.height)});
  }
  return group_windows(windows, settings.min_neighbors, source.plane.bounds());
}

}  // namespace keen
