#include "kernels/cascade/detector.h"

#include <utility>

#include "common/error.h"
#include "kernels/cascade/group.h"

namespace keen {
namespace {

/// So many hits are downloaded before their number is known. They fill a page, and most frames have fewer.
constexpr size_t kUsualHits = 340;

const Hits* download_hits(const Executor& executor, DeviceArray<>& hits, size_t count) {
  return reinterpret_cast<const Hits*>(
      hits.download(executor, offsetof(Hits, items) + count * sizeof(Hit)).data());
}

}  // namespace

void Detector::prepare(const Executor& executor, const Rect& frame, const ScaleSettings& settings) {
  const Prepared wanted{true, executor.device(), frame, settings};
  if (prepared_ == wanted) return;
  const Prepared before = std::exchange(prepared_, {});
  for (int i = 0; i < 2 && (!before.done || before.device != wanted.device); ++i)
    scan_.programs[i] = programs_[i].compile(executor, cascade_, i + 1);
  plan_ = plan_scales(cascade_, frame, settings);
  const auto count = static_cast<int>(plan_.scales.size());
  // Small images first: their windows pass the most stages, and should not be left to the end.
  std::vector<TileStart> tiles;
  for (int index = count; index-- > 0;) {
    const Scale& scale = plan_.scales[index];
    const TileLayout& tile = scan_.programs[scale.step - 1].tile;
    for (int row = 0; row < scale.rows; row += tile.rows) {
      for (int column = 0; column < (executor.on_gpu() ? scale.columns : 1); column += tile.columns)
        tiles.push_back({index, row, column});
    }
  }
  shrink_ = {.scales = scales_.assign(executor, plan_.scales),
             .taps = taps_.assign(executor, plan_.taps),
             .count = count,
             .rows = plan_.rows};
  scan_.scales = shrink_.scales;
  scan_.scale_count = count;
  scan_.tiles = tiles_.assign(executor, tiles);
  scan_.tile_count = static_cast<int>(tiles.size());
  prepared_ = wanted;
}

void Detector::search(const Executor& executor, Context& context) const {
  ShrinkJob shrink = shrink_;
  ScanJob scan = scan_;
  shrink.levels = context.luma.levels();
  scan.pixels = shrink.pixels = context.pixels.resize(executor, plan_.bytes);
  scan.cascade = &cascade_;
  scan.rejected = executor.on_gpu() ? context.rejected.resize(executor, plan_.bytes) : nullptr;
  scan.hits = reinterpret_cast<Hits*>(context.hits.resize(executor, sizeof(Hits)));
  executor.zero(&scan.hits->count, sizeof(unsigned));
  dispatch<ShrinkKernel>(executor, shrink);
  dispatch<ScanKernel>(executor, scan);
  context.hits_on_host = download_hits(executor, context.hits, kUsualHits);
}

void Detector::submit(const Executor& executor, const LumaSource& source, const DetectSettings& settings,
                      Context& context) {
  prepare(executor, source.plane.bounds(), settings);
  if (plan_.scales.empty()) return;
  reader_.submit(executor, source, context.luma);
  search(executor, context);
}

std::vector<Detection> Detector::collect(const Executor& executor, const DetectSettings& settings,
                                         Context& context) {
  if (plan_.scales.empty()) return {};
  if (reader_.check(executor, context.luma)) search(executor, context);
  executor.wait();
  const size_t count = context.hits_on_host->count;
  if (count > kMaxHits) {
    throw Error(
        Fault::settings, "over ", kMaxHits,
        " windows of one frame match the profile; raise min-size-width or scale-factor, or set a region");
  }
  if (count > kUsualHits) {
    context.hits_on_host = download_hits(executor, context.hits, count);
    executor.wait();
  }
  std::vector<Hit> hits(context.hits_on_host->items, context.hits_on_host->items + count);
  std::erase_if(hits, [](const Hit& hit) { return hit.scale < 0; });
  std::sort(hits.begin(), hits.end());
  std::vector<Rect> windows;
  for (const Hit& hit : hits) {
    const Scale& scale = plan_.scales[hit.scale];
    windows.push_back({scale.grown(hit.column * scale.step), scale.grown(hit.row * scale.step),
                       scale.grown(cascade_.width), scale.grown(cascade_.height)});
  }
  return group_windows(windows, settings.min_neighbors, prepared_.frame);
}

}  // namespace keen
